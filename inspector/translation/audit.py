"""Would this loop work on another provider? The target's own rules judge the translation."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from inspector.dialects import named
from inspector.dialects.base import Dialect
from inspector.model import schemas
from inspector.model.canonical import Toolset
from inspector.model.figures import plural
from inspector.model.finding import Finding
from inspector.privacy.display import quote_all
from inspector.providers import main_vendors, vendor_of
from inspector.providers.limits import Profile
from inspector.rules import strict
from inspector.rules.declarations import TOOL_COUNT, counted_tools
from inspector.rules.resent import SIZE_LIMIT
from inspector.rules.schema import SCHEMA_DEPTH, outside_subset
from inspector.rules.session import Session
from inspector.translation.adapt import Loss
from inspector.translation.checking import check_translation

Verdict = Literal["portable", "needs changes", "blocked"]

_BLOCKING = {rule.id for rule in (TOOL_COUNT, SIZE_LIMIT, SCHEMA_DEPTH)}
"""No rewriting of the declarations gets round these."""


class Gauge(Struct, frozen=True):
    limit: str
    used: int
    allowed: int


class Audit(Struct):
    dialect: str
    verdict: Verdict
    renames: list[tuple[str, str, str]]
    """What, its field in the source, and its field in the target."""
    limits: list[Gauge]
    strict: str
    findings: list[Finding]
    losses: list[Loss]
    advice: list[str]


def targets(name: str, session: Session) -> list[Dialect]:
    """The dialects that `--target` means. Of a provider's two, the session's own wins."""
    used = {turn.dialect.provider: turn.dialect for turn in session.turns}
    if name.lower() == "all":
        return [used.get(vendor.name) or named(vendor.name) for vendor in main_vendors()]
    return [used.get(name.lower()) or named(name)]


def audit(session: Session, target: Dialect) -> Audit:
    toolsets: dict[Toolset, None] = {}

    def of_requests(part: Session, _new: list[Finding]) -> list[Finding]:
        toolsets.update(dict.fromkeys(turn.request.toolset for turn in part.turns))
        return [f for f in part.ordered_findings() if f.side == "request" and f.severity != "note"]

    checked = check_translation(session, target, of_requests)
    findings, losses = checked.joined(checked.taken), checked.losses
    errors = {finding.rule for finding in findings if finding.severity == "error"}
    verdict: Verdict = "needs changes" if errors or any(x.material for x in losses) else "portable"
    source = session.turns[0].dialect
    theirs = target.field_names
    fields = ((what, field, theirs.get(what, field)) for what, field in source.field_names.items())
    advice = []
    if count := session.counts["error"]:
        own = plural(count, "error")
        advice.append(f"the source has {own} of its own, which `inspector check` lists")
    if source is not target and (names := _outside_subset(toolsets, target)):
        refusal = "the older `parameters` would refuse them"
        advice.append(f"{quote_all(names)} must go in `parametersJsonSchema`; {refusal}")
    return Audit(
        dialect=target.name,
        verdict="blocked" if errors.intersection(_BLOCKING) else verdict,
        renames=[(what, old, new) for what, old, new in fields if old != new],
        limits=_gauges(toolsets, target, session.profile),
        strict=_strict(session, target, findings),
        findings=findings,
        losses=losses,
        advice=advice,
    )


def _gauges(toolsets: Collection[Toolset], target: Dialect, profile: Profile) -> list[Gauge]:
    tools = [tool for toolset in toolsets for tool in toolset.tools]
    depths = [schemas.deepest(schemas.walk(tool.schema))[0] for tool in tools]
    strict_depths = [depth for depth, tool in zip(depths, tools, strict=True) if tool.strict]
    used = {
        "tools": max(counted_tools(toolset, target) for toolset in toolsets),
        "name-length": max((len(tool.name) for tool in tools), default=0),
        "schema-depth": max(depths, default=0),
        "strict-depth": max(strict_depths, default=0),
        "strict-tools": max(sum(bool(t.strict) for t in toolset.tools) for toolset in toolsets),
    }
    limits = ((name, count, profile.allowed(target, name)) for name, count in used.items() if count)
    return [Gauge(name, count, allowed) for name, count, allowed in limits if allowed is not None]


def _strict(session: Session, target: Dialect, findings: list[Finding]) -> str:
    toolsets = {turn.request.toolset for turn in session.turns}
    if not any(tool.strict for toolset in toolsets for tool in toolset.tools):
        return "not used"
    if target.constraints.strict is None:
        closest = "; the mode VALIDATED comes closest" if target.has("validated-mode") else ""
        return f"lost: {vendor_of(target).label} has no strict flag{closest}"
    of_strict_mode = {rule.id for rule in strict.RULES}
    breaches = sum(f.rule in of_strict_mode and f.severity == "error" for f in findings)
    return f"rejected as it stands, for {plural(breaches, 'reason')}" if breaches else "survives"


def _outside_subset(toolsets: Collection[Toolset], target: Dialect) -> list[str]:
    """The names of the tools that the target's OpenAPI subset cannot declare."""
    known = target.constraints.openapi_keywords
    tools = (tool for toolset in toolsets for tool in toolset.tools if known and not tool.openapi)
    names = (t.name for t in tools if any(outside_subset(schemas.walk(t.schema), "", known)))
    return list(dict.fromkeys(names))
