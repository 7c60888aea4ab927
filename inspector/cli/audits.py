"""An audit, for the terminal and as Markdown."""

from collections import Counter
from collections.abc import Iterator

import click
import msgspec

from inspector.cli.output import COLOURS, complain, say, styled
from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.exporters.markdown import code, table
from inspector.model.finding import SYMBOLS
from inspector.model.jsontext import Object, pretty
from inspector.privacy.display import escape_unsafe, visible
from inspector.privacy.secrets import mask
from inspector.rules.session import Session
from inspector.translation.audit import Audit
from inspector.translation.fixes import fix_tools

_VERDICT_COLOURS = {"portable": "green", "needs changes": "yellow", "blocked": "red"}


def _losses(audit: Audit) -> list[tuple[str, str, str, bool]]:
    """Kind, what, where and whether it matters. Equal losses share a row."""
    counts = Counter((loss.kind, loss.what) for loss in audit.losses)
    rows = []
    for loss in sorted(audit.losses, key=lambda loss: not loss.material):
        if count := counts.pop((loss.kind, loss.what), 0):
            more = f" and {count - 1} more" if count > 1 else ""
            rows.append(
                (
                    str(loss.kind),
                    loss.what,
                    f"turn {loss.turn} {loss.side} {loss.pointer}".rstrip() + more,
                    loss.material,
                )
            )
    return rows


def _limits(audit: Audit) -> str:
    return ", ".join(
        f"{g.limit} {g.used:,}/{g.allowed:,}" + " (over)" * (g.used > g.allowed)
        for g in audit.limits
    )


def as_text(audit: Audit) -> Iterator[str]:
    verdict = styled(audit.verdict, _VERDICT_COLOURS[audit.verdict], bold=True)
    yield f"{styled(DIALECTS[audit.dialect].label, bold=True)}: {verdict}"
    for finding in audit.findings:
        symbol = styled(f"{SYMBOLS[finding.severity]} {finding.rule}", COLOURS[finding.severity])
        yield f"  {symbol} {visible(finding.message)}  {styled(finding.pointer, dim=True)}"
    for kind, what, where, material in _losses(audit):
        label = styled(f"▲ {kind}", "yellow") if material else f"· {kind}"
        yield f"  {label} {visible(what)}  {styled(where, dim=True)}"
    for advice in audit.advice:
        yield f"  · {visible(advice)}"
    yield f"  strict mode: {audit.strict}"
    if audit.limits:
        yield f"  limits: {_limits(audit)}"
    for what, old, new in audit.renames:
        yield styled(f"  {what:14} {old} → {new}", dim=True)
    yield ""


def as_markdown(audit: Audit) -> Iterator[str]:
    yield f"## {DIALECTS[audit.dialect].label}: {audit.verdict}\n"
    yield f"Strict mode: {audit.strict}." + (
        f" Limits: {_limits(audit)}.\n" if audit.limits else "\n"
    )
    sections: list[tuple[tuple[str, ...], list[tuple[str, ...]]]] = [
        (
            ("Severity", "Rule", "What", "Where"),
            [(f.severity, f.rule, code(f.message), code(f.pointer)) for f in audit.findings],
        ),
        (
            ("Loss", "What", "Where"),
            [
                (f"**{k}**" if big else k, code(what), code(at))
                for k, what, at, big in _losses(audit)
            ],
        ),
        (
            ("Field", "Source", "Target"),
            [(what, code(old), code(new)) for what, old, new in audit.renames],
        ),
    ]
    yield from (table(titles, rows) + "\n" for titles, rows in sections if rows)
    yield from (code(advice, 600) + "\n" for advice in audit.advice)


def as_json(audit: Audit) -> Object:
    return {
        "dialect": audit.dialect,
        "provider": DIALECTS[audit.dialect].provider,
        "verdict": audit.verdict,
        "strict": audit.strict,
        "renames": [{"what": what, "from": old, "to": new} for what, old, new in audit.renames],
        "limits": msgspec.to_builtins(audit.limits),
        "findings": [finding.to_json() for finding in audit.findings],
        "losses": [msgspec.to_builtins(loss) | {"what": mask(loss.what)} for loss in audit.losses],
        "advice": [mask(advice) for advice in audit.advice],
    }


def print_fixed(session: Session, target: Dialect, strict: bool | None) -> bool:
    """The tools go to stdout, and what changed to stderr. True if a fault is left."""
    fixed = fix_tools(session, target, strict)
    click.echo(mask(escape_unsafe(pretty(fixed.tools))))
    for change in fixed.changes:
        effect = "" if change.effect == "same" else f" [{change.effect} the meaning]"
        say(f"{change.tool}{change.pointer}: {change.what}{effect}")
    for problem in fixed.remaining:
        complain(f"{target.label} would still reject this: {problem}")
    return bool(fixed.remaining)
