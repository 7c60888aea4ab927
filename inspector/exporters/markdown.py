"""A bug report for a GitHub issue: the cause first, and within GitHub's length."""

import re
from collections.abc import Iterable, Iterator, Sequence

from inspector.analysis.turn import Turn
from inspector.exporters import curl
from inspector.exporters.sharing import Shareable, chosen_finding
from inspector.model.exchange import header
from inspector.model.figures import plural
from inspector.model.finding import Finding
from inspector.privacy.display import clip, printable, quote, visible_lines
from inspector.privacy.redaction import describe_redactions
from inspector.rules.excerpt import Excerpts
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


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (titles, ("---",) * len(titles), *rows)
    escaped = ((re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def _cause(turn: Turn, finding: Finding) -> Iterator[str]:
    yield f"## {finding.rule} in {finding.span()}"
    yield f"**Cause:** {code(finding.message, 600)}"
    inner = f", inside it at {code(finding.inner)}" if finding.inner else ""
    place = f"at {code(finding.pointer or '/')}{inner}"
    yield f"**Where:** the {finding.side} of turn {finding.turn}, {place}"
    # A rule's usual advice is our own text. Any other may quote the recording.
    usual = finding.fix == RULES[finding.rule].fix
    yield f"**Fix:** {finding.fix if usual else code(finding.fix, 600)}"
    if lines := Excerpts(turn).of(finding):
        yield block("\n".join(f"{'!' if blamed else ' '} {line}" for line, blamed in lines), "diff")


def _facts(turn: Turn) -> Iterator[str]:
    exchange, error = turn.exchange, turn.reply.error
    if error:
        yield f"**The provider said** (HTTP {exchange.status}):"
        yield block(clip(visible_lines(error.message[:3000]), 2000), "text")
    request_ids = (header(exchange.response_headers, name) for name in _REQUEST_ID_HEADERS)
    facts = {
        "API": turn.dialect.label,
        "URL": exchange.url,
        "Model": turn.model,
        "Request id": next(filter(None, request_ids), ""),
        "Reply id": turn.reply.id,
        "SDK": header(exchange.request_headers, "user-agent"),
    }
    yield table(("Fact", "Value"), [(name, code(value)) for name, value in facts.items() if value])


def _folded(title: str, titles: Sequence[str], rows: Sequence[Sequence[str]], total: int) -> str:
    while len(text := table(titles, rows)) > _ROOM_FOR_TABLES // 3:
        rows = rows[: len(rows) // 2]
    more = f"\n\nand {total - len(rows):,} more" if total > len(rows) else ""
    return f"<details><summary>{title}</summary>\n\n{text}{more}\n\n</details>"


def _turn_row(turn: Turn) -> list[str]:
    reply = turn.reply
    calls = ", ".join(f"{call.name}({quote(call.arguments)})" for call in reply.calls[:5])
    summary = calls or reply.text or (reply.error.message if reply.error else "-")
    return [str(turn.number), str(turn.exchange.status or "-"), code(summary)]


def _tables(shared: Shareable, turn: Turn, main: Finding | None) -> Iterator[str]:
    session, losses = shared.session, shared.losses
    if others := [f for f in session.ordered_findings() if f is not main and f.severity != "note"]:
        rows = [[f.span(), f.severity, f.rule, code(f.message)] for f in others[:_MOST_ROWS]]
        title = plural(len(others), "other finding")
        yield _folded(title, ("Where", "Severity", "Rule", "What"), rows, len(others))
    conversation = (each for each in session.turns if each.conversation == turn.conversation)
    turns = [each for each in conversation if each.number <= turn.number]
    rows = [_turn_row(each) for each in turns[-_MOST_ROWS:]]
    yield _folded("The turns up to it", ("Turn", "Status", "Reply"), rows, len(turns))
    if losses:
        rows = [[str(x.turn), code(x.pointer), x.kind, code(x.what)] for x in losses[:_MOST_ROWS]]
        yield _folded("Lost in translation", ("Turn", "Source", "Kind", "What"), rows, len(losses))


def write(shared: Shareable) -> Iterator[str]:
    session = shared.session
    if session.counts["error"] or session.counts["warning"]:
        main = chosen_finding(None, session)
        turn = session.turn(main.turn)
        opening = list(_cause(turn, main))
    else:
        main = None
        turn = session.turns[-1]
        opening = [f"## No error or warning in {plural(len(session.turns), 'turn')}"]
    before = "\n\n".join((*opening, *_facts(turn), "### Reproduction"))
    removed = f"Redacted: {describe_redactions(shared.redactions)[:300]}"
    secrets = removed if shared.redactions else "No secret was found"
    notes = "".join(f" Note: {caveat}." for caveat in shared.caveats[:_MOST_NOTES])
    footer = f"Exported by inspector. {secrets}.{notes}\n"
    after = "\n\n".join((*_tables(shared, turn, main), footer))
    room = GITHUB_LIMIT - len(before.encode()) - len(after.encode()) - 10
    script = block(curl.command(turn), "sh") if turn.exchange.request.size < 4 * room else None
    if script is None or len(script.encode()) > room:
        script = "The request is too long to show. `inspector export --minimize` shrinks it."
    yield "\n\n".join((before, script, after))
