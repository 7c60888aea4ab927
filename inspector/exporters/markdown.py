"""A bug report for a GitHub issue: the cause first, and within GitHub's length."""

import re
from collections.abc import Iterator

from inspector.analysis.turn import Turn, TurnNodes
from inspector.exporters import curl
from inspector.exporters.excerpt import excerpt
from inspector.exporters.sharing import Shareable, chosen_finding
from inspector.model.exchange import header
from inspector.model.figures import plural
from inspector.model.finding import Finding
from inspector.privacy.display import clip, printable, quote, visible_lines
from inspector.privacy.redaction import describe_redactions
from inspector.rules.registry import RULES

GITHUB_LIMIT = 65_536
_MOST_ROWS = 30
_MOST_NOTES = 5
_ROOM_FOR_TABLES = 26_000
_REQUEST_ID_HEADERS = ("request-id", "x-request-id", "apim-request-id", "x-amzn-requestid")


def _fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str, width: int = 200) -> str:
    """Recorded text as inline code, where no markup, link or mention is live."""
    text = clip(printable(clip(text, width)), width) or " "
    fence = _fence_for(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "") -> str:
    fence = _fence_for(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def table(titles: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = (titles, ("---",) * len(titles), *rows)
    escaped = ((re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def _cause(turn: Turn, finding: Finding) -> Iterator[str]:
    yield f"## {finding.rule} in {finding.span()}"
    yield f"**Cause:** {code(finding.message, 600)}"
    yield (
        f"**Where:** the {finding.side} of turn {finding.turn}, at {code(finding.pointer or '/')}"
        + (f", inside it at {code(finding.inner)}" if finding.inner else "")
    )
    # A rule's usual advice is our own text. Any other may quote the recording.
    usual = finding.fix == RULES[finding.rule].fix
    yield f"**Fix:** {finding.fix if usual else code(finding.fix, 600)}"
    if lines := excerpt(TurnNodes(turn), finding):
        yield block("\n".join(f"{'!' if blamed else ' '} {line}" for line, blamed in lines), "diff")


def _facts(turn: Turn) -> Iterator[str]:
    exchange, error = turn.exchange, turn.reply.error
    if error:
        yield f"**The provider said** (HTTP {exchange.status}):"
        yield block(clip(visible_lines(error.message[:3000]), 2000), "text")
    request_id = next(
        filter(None, (header(exchange.response_headers, h) for h in _REQUEST_ID_HEADERS)), ""
    )
    facts = {
        "API": turn.dialect.label,
        "URL": exchange.url,
        "Model": turn.model,
        "Request id": request_id,
        "Reply id": turn.reply.id,
        "SDK": header(exchange.request_headers, "user-agent"),
    }
    yield table(("Fact", "Value"), [(name, code(value)) for name, value in facts.items() if value])


def _folded(title: str, titles: tuple[str, ...], rows: list[tuple[str, ...]], total: int) -> str:
    while len(text := table(titles, rows)) > _ROOM_FOR_TABLES // 3:
        rows = rows[: len(rows) // 2]
    more = f"\n\nand {total - len(rows):,} more" if total > len(rows) else ""
    return f"<details><summary>{title}</summary>\n\n{text}{more}\n\n</details>"


def _tables(shared: Shareable, turn: Turn, main: Finding | None) -> Iterator[str]:
    session = shared.session
    if others := [f for f in session.ordered_findings() if f is not main and f.severity != "note"]:
        rows: list[tuple[str, ...]] = [
            (f.span(), f.severity, f.rule, code(f.message)) for f in others[:_MOST_ROWS]
        ]
        yield _folded(
            plural(len(others), "other finding"),
            ("Where", "Severity", "Rule", "What"),
            rows,
            len(others),
        )
    turns = [
        t for t in session.turns if t.conversation == turn.conversation and t.number <= turn.number
    ]
    rows = [
        (
            str(t.number),
            str(t.exchange.status or "-"),
            code(
                ", ".join(f"{c.name}({quote(c.arguments)})" for c in t.reply.calls[:5])
                or t.reply.text
                or (t.reply.error.message if t.reply.error else "-")
            ),
        )
        for t in turns[-_MOST_ROWS:]
    ]
    yield _folded("The turns up to it", ("Turn", "Status", "Reply"), rows, len(turns))
    if shared.losses:
        rows = [
            (str(x.turn), code(x.pointer), x.kind, code(x.what)) for x in shared.losses[:_MOST_ROWS]
        ]
        yield _folded(
            "Lost in translation", ("Turn", "Source", "Kind", "What"), rows, len(shared.losses)
        )


def write(shared: Shareable) -> Iterator[str]:
    session = shared.session
    main = (
        chosen_finding(None, session)
        if session.counts["error"] + session.counts["warning"]
        else None
    )
    turn = next((t for t in session.turns if main and t.number == main.turn), session.turns[-1])
    opening = (
        _cause(turn, main)
        if main
        else [f"## No error or warning in {plural(len(session.turns), 'turn')}"]
    )
    before = "\n\n".join((*opening, *_facts(turn), "### Reproduction"))
    removed = describe_redactions(shared.redactions)
    notes = "".join(f" Note: {caveat}." for caveat in shared.caveats[:_MOST_NOTES])
    footer = f"Exported by inspector. Redacted: {removed[:300]}.{notes}\n"
    after = "\n\n".join((*_tables(shared, turn, main), footer))
    room = GITHUB_LIMIT - len(before.encode()) - len(after.encode()) - 10
    script = block(curl.command(turn), "sh") if turn.exchange.request.size < 4 * room else None
    if script is None or len(script.encode()) > room:
        script = "The request is too long to show. `inspector export --minimize` shrinks it."
    yield "\n\n".join((before, script, after))
