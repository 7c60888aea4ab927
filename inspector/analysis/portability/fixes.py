"""Declarations, rewritten so that a provider accepts them."""

from hashlib import sha256

from msgspec import Struct

from inspector.analysis.checker import Checker, severity_of
from inspector.analysis.limits import Profile
from inspector.analysis.portability.adapt import Adapter
from inspector.analysis.portability.schema_fixes import Effect, SchemaFixer
from inspector.analysis.rules.declarations import illegal_in_name
from inspector.analysis.rules.strict import budget_use
from inspector.analysis.session import Session
from inspector.dialects.base import Dialect
from inspector.model.canonical import Request, Tool, Toolset
from inspector.model.jsontext import Json


class Change(Struct, frozen=True):
    tool: str
    pointer: str
    """Into the tool's schema."""
    effect: Effect
    what: str


class FixedTools(Struct):
    tools: Json
    """The value of the target's `tools` field."""
    changes: list[Change]
    remaining: list[str]
    """What the target would still reject."""


def fix_tools(session: Session, target: Dialect, strict: bool | None = None) -> FixedTools:
    """By default tools become strict on OpenAI where they can, and elsewhere stay as they were."""
    fixer = _Fixer(target, session.profile, strict)
    latest = {
        (tool.namespace, tool.name): (tool, turn)
        for turn in session.turns
        for tool in turn.tools
        if tool.kind != "reference"
    }
    for tool, turn in latest.values():
        fixer.add(tool, Adapter(turn.dialect, target).tool(tool))
    body = target.write_request(Request(toolset=Toolset(tuple(fixer.tools))))
    faults = fixer.checker.toolset(target.read_tools(body))
    remaining = [fault.message for fault in faults if severity_of(fault) == "error"]
    return FixedTools(body.get("tools", []), fixer.changes, remaining)


class _Fixer:
    def __init__(self, target: Dialect, profile: Profile, strict: bool | None) -> None:
        self._target, self._profile, self._strict = target, profile, strict
        self.checker = Checker(profile, target)
        self.tools: list[Tool] = []
        self.changes: list[Change] = []

    def add(self, source: Tool, tool: Tool | None) -> None:
        if tool is None:
            self.changes.append(
                Change(source.name, "", "changes", "it is no function, and is left out")
            )
            return
        tool.name = self._legal_name(source.name)
        if tool.kind == "function":
            self._fix_schema(source, tool)
        self.tools.append(tool)

    def _legal_name(self, name: str) -> str:
        target = self._target
        longest = (
            self._profile.allowed(target, "advised-name-length")
            or self._profile.allowed(target, "name-length")
            or 64
        )
        prefixed = "_" + name if target.provider == "gemini" and name[:1].isdigit() else name
        legal = illegal_in_name(target.name).sub("_", prefixed) or "tool"
        if len(legal) > longest or any(tool.name == legal for tool in self.tools):
            digest = sha256(f"{name}/{len(self.tools)}".encode(errors="replace")).hexdigest()[:6]
            legal = f"{legal[: longest - 7]}_{digest}"
        if legal != name:
            self.changes.append(Change(name, "", "changes", f"the tool is renamed to {legal}"))
        return legal

    def _fix_schema(self, source: Tool, tool: Tool) -> None:
        provider = self._target.provider
        fixer = SchemaFixer(tool.schema, provider)
        fixer.make_valid()
        wanted = self._strict if self._strict is not None else provider == "openai" or source.strict
        tool.strict = None
        if self._target.name == "gemini":
            fixer.make_gemini_subset()
            tool.openapi = True
        elif wanted and "strict" in self._target.features:
            fixer = self._strict_if_possible(tool, fixer)
        if source.strict and not tool.strict:
            fixer.notes.append(("", "loosens", "the tool is no longer strict"))
        tool.schema = fixer.schema
        self.changes += (Change(source.name, *note) for note in dict.fromkeys(fixer.notes))

    def _strict_if_possible(self, tool: Tool, loose: SchemaFixer) -> SchemaFixer:
        strict = SchemaFixer(loose.schema, self._target.provider)
        strict.notes = list(loose.notes)
        if (at := loose.free_form_at()) is not None:
            loose.notes.append(
                (at, "same", "not strict: strict mode cannot express this free-form value")
            )
            return loose
        strict.make_strict()
        trial = Tool(name=tool.name, schema=strict.schema, strict=True)
        reasons = [f.message for f in self.checker.tools([trial]) if severity_of(f) == "error"]
        if any("recursion" in what for _, _, what in strict.notes[len(loose.notes) :]):
            reasons.append("the schema is recursive")
        schemas = [*(other.schema for other in self.tools if other.strict), strict.schema]
        for limit, used, what in budget_use(schemas):
            reasons += (
                f.message for f in self._profile.breach(self._target, limit, used, "", what)
            )
        if reasons:
            loose.notes.append(("", "same", f"not strict: {reasons[0]}"))
            return loose
        tool.strict = True
        return strict
