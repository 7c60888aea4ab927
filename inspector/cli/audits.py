"""An audit, for the terminal and as Markdown."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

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
from inspector.translation.audit import Audit, Gauge
from inspector.translation.fixes import fix_tools

_VERDICT_COLOURS = {"portable": "green", "needs changes": "yellow", "blocked": "red"}


class _LossRow(NamedTuple):
    kind: str
    what: str
    where: str
    material: bool


def _losses(audit: Audit) -> Iterator[_LossRow]:
    """Those that matter come first. Equal losses share a row."""
    counts = Counter((loss.kind, loss.what) for loss in audit.losses)
    for loss in sorted(audit.losses, key=lambda loss: not loss.material):
        if count := counts.pop((loss.kind, loss.what), 0):
            where = f"turn {loss.turn} {loss.side} {loss.pointer}".rstrip()
            more = f" and {count - 1} more" if count > 1 else ""
            yield _LossRow(str(loss.kind), loss.what, where + more, loss.material)


def _gauge(gauge: Gauge) -> str:
    over = " (over)" if gauge.used > gauge.allowed else ""
    return f"{gauge.limit} {gauge.used:,}/{gauge.allowed:,}{over}"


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
        yield f"  limits: {', '.join(map(_gauge, audit.limits))}"
    for what, old, new in audit.renames:
        yield styled(f"  {what:14} {old} → {new}", dim=True)
    yield ""


def as_markdown(audit: Audit) -> Iterator[str]:
    yield f"## {DIALECTS[audit.dialect].label}: {audit.verdict}\n"
    limits = f" Limits: {', '.join(map(_gauge, audit.limits))}." if audit.limits else ""
    yield f"Strict mode: {audit.strict}.{limits}\n"
    if rows := [[f.severity, f.rule, code(f.message), code(f.pointer)] for f in audit.findings]:
        yield table(("Severity", "Rule", "What", "Where"), rows) + "\n"
    if rows := [
        [f"**{kind}**" if material else kind, code(what), code(where)]
        for kind, what, where, material in _losses(audit)
    ]:
        yield table(("Loss", "What", "Where"), rows) + "\n"
    if rows := [[what, code(old), code(new)] for what, old, new in audit.renames]:
        yield table(("Field", "Source", "Target"), rows) + "\n"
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
