"""Fits canonical nodes to what a target dialect can say, and lists what does not cross."""

from collections.abc import Iterable
from typing import Literal
lazy from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.turn import Link, SentCall, Step, Turn
from inspector.dialects.base import Dialect
from inspector.model.canonical import (
    Call,
    Media,
    Other,
    Part,
    Reasoning,
    Request,
    Result,
    Text,
    Tool,
    ToolChoice,
    Toolset,
)
from inspector.model.finding import Side
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import keys
from inspector.model.schemas import json_schema
from inspector.providers import quirks_of

type LossKind = Literal["dropped", "changed", "added"]

_LONGEST_SAFE_ID = 40
_UNSAFE_IN_ID = lazy_pattern(r"[^a-zA-Z0-9_-]")
_FREE_TEXT_SCHEMA = {
    "type": "object",
    "properties": {"input": {"type": "string"}},
    "required": ["input"],
    "additionalProperties": False,
}
_NO_REASON = Text("(The tool failed, and gave no reason.)")
_OUTPUT_FORMATS = {
    "outputConfig",
    *("response_format", "output_config", "output_format", "format", "responseSchema"),
    *("responseJsonSchema", "response_schema", "response_json_schema"),
}
_FIELD_NAMES = {
    "cache_control": "a cache mark",
    "cachePoint": "a cache mark",
    "thoughtSignature": "reasoning state",
    "thought_signature": "reasoning state",
}


class Loss(Struct, frozen=True):
    """Something that is dropped, changed or made up in a translation."""

    pointer: str
    """Into the source."""
    what: str
    kind: LossKind = "dropped"
    material: bool = False
    """The loop is likely to behave differently without it."""
    side: Side = "request"
    turn: int = 0


class Adapter:
    """Fits nodes of one dialect to another, one at a time, and collects the losses."""

    def __init__(self, source: Dialect, target: Dialect) -> None:
        self.source, self.target = source, target
        self._same_vendor = source.provider == target.provider
        self.losses: list[Loss] = []
        self.prefix = ""
        """The pointer of the message whose parts are being adapted."""

    def lose(
        self, pointer: str, what: str, kind: LossKind = "dropped", *, material: bool = False
    ) -> None:
        self.losses.append(Loss(self.prefix + pointer, what, kind, material))

    def change(self, pointer: str, what: str, *, material: bool = False) -> None:
        self.lose(pointer, what, "changed", material=material)

    def take_losses(self) -> list[Loss]:
        losses, self.losses = self.losses, []
        return losses

    def extras(self, pointers: Iterable[str]) -> None:
        for pointer in pointers:
            key = keys(pointer)[-1]
            what = "an alternative reply" if key.isdecimal() else f"the field `{key}`"
            structured = key in _OUTPUT_FORMATS
            self.lose(pointer, _FIELD_NAMES.get(key, what), material=structured)

    def tool(self, tool: Tool) -> Tool | None:
        if tool.kind == "reference":
            return None
        if not tool.user_defined:
            what = "misshapen" if tool.kind == "misshapen" else "built-in"
            self.lose(tool.pointer, f"the {what} tool {tool.name}", material=True)
            return None
        self.extras(tool.extras)
        adapted = Tool(name=tool.name, kind=tool.kind, description=tool.description)
        adapted.schema = json_schema(tool)
        if tool.kind == "custom" and not self.target.has("custom-tools"):
            adapted.kind, adapted.schema = "function", _FREE_TEXT_SCHEMA
            self.change(tool.pointer, f"{tool.name} takes its free text as `input`", material=True)
        if tool.strict and self.target.has("strict-mode"):
            adapted.strict = True
        elif tool.strict:
            at = tool.name_at.removesuffix("/name") + "/strict"
            self.lose(at, f"strict mode of {tool.name}", material=True)
        if tool.deferred:
            self.change(tool.pointer + "/defer_loading", f"{tool.name} is loaded from the start")
        if tool.namespace:
            self.lose(tool.pointer, f"the namespace of {tool.name}")
        return adapted

    def toolset(self, declared: Iterable[Tool], added_later: Iterable[Tool]) -> Toolset:
        tools = []
        spaces: dict[str, str] = {}
        for tool in declared:
            if adapted := self.tool(tool):
                tools.append(adapted)
                if spaces.setdefault(tool.name, tool.namespace) != tool.namespace:
                    what = f"{tool.name} now shares its name with a tool of another namespace"
                    self.change(tool.name_at, what, material=True)
        names = {tool.name for tool in tools}
        for tool in added_later:
            if tool.name not in names and (adapted := self.tool(tool)):
                self.change(tool.pointer, f"{tool.name} is declared from the start")
                names.add(tool.name)
                tools.append(adapted)
        return Toolset(tuple(tools))

    def choice(self, choice: ToolChoice, has_tools: bool) -> ToolChoice:
        at = choice.pointer
        if not has_tools:
            if at:
                self.lose(at, "the tool choice, since no tool crosses")
            return ToolChoice()
        if (choice := self._within_modes(choice)).mode == "validated" and not self.target.has(
            "validated-mode"
        ):
            what = "the mode VALIDATED becomes auto; strict tools come closest"
            self.change(at, what, material=True)
            choice = replace(choice, mode="auto")
        one_forced = choice.mode == "required" and len(choice.names) == 1
        takes_subset = self.target.has("allowed-subset") and choice.mode != "none"
        if choice.names and not (one_forced or takes_subset):
            self.lose(at, "the subset of allowed tools", material=True)
            choice = replace(choice, names=())
        if choice.names and choice.mode == "auto" and self.target.has("validated-mode"):
            self.change(at, "a subset under auto needs the mode VALIDATED")
            choice = replace(choice, mode="validated")
        takes_switch = self.target.has("parallel-switch") and choice.mode != "none"
        if choice.parallel is not None and not takes_switch:
            what = "the switch for parallel calls"
            self.lose(choice.parallel_at, what, material=not choice.parallel)
            choice = replace(choice, parallel=None)
        return choice

    def _within_modes(self, choice: ToolChoice) -> ToolChoice:
        rules, at = self.target.constraints, choice.pointer
        mode = "auto" if choice.mode == "validated" else choice.mode
        if mode != "auto" and mode not in rules.modes:
            self.lose(at, f"the tool choice {mode}", material=True)
            return replace(choice, mode="auto", names=(), pointer="")
        if choice.names and not (rules.modes and rules.names_a_tool):
            self.lose(at, "the names in the tool choice", material=True)
            return replace(choice, names=())
        return choice

    def request(self, request: Request, toolset: Toolset, model: str) -> Request:
        self.extras(request.extras)
        adapted = Request(
            model=model,
            system=tuple(self.content(request.system or request.held_system)),
            toolset=toolset,
            choice=self.choice(request.choice, bool(toolset.tools)),
            stream=request.stream,
            max_tokens=request.max_tokens,
        )
        if request.max_tokens and request.max_tokens < (
            least := self.target.constraints.least_max_tokens
        ):
            adapted.max_tokens = least
            self.change(
                "", f"the token limit rises to {least}, the least that {self.target.label} takes"
            )
        # Claude's range is narrower than others', and it takes only one of the two.
        refused = not self._same_vendor and {"fixed-sampling", "is-claude"} & quirks_of(model)
        if self.target.has("sampling") and not refused:
            adapted.temperature, adapted.top_p = request.temperature, request.top_p
        elif request.temperature is not None or request.top_p is not None:
            self.lose("", "the temperature and top_p")
        if request.max_tokens is None and self.target.has("needs-max-tokens"):
            self.lose("", f"`max_tokens`, which {self.target.label} requires", "added")
        return adapted

    def _identifier(self, identifier: str, pointer: str, reuse: int = 0) -> str:
        """The same id if the target takes it, else one derived from it."""
        rules = self.target.constraints
        is_too_long = rules.id_lengths and len(identifier) > rules.id_lengths[self._same_vendor]
        is_illegal = rules.legal_id and not rules.legal_id.fullmatch(identifier)
        if not (is_too_long or is_illegal or (reuse and rules.unique_call_ids == "history")):
            return identifier
        self.change(pointer, f"an id that {self.target.label} refuses is rewritten")
        digest = sha256(f"{identifier}/{reuse}".encode(errors="replace")).hexdigest()[:8]
        return f"{_UNSAFE_IN_ID.sub('_', identifier)[: _LONGEST_SAFE_ID - 9]}_{digest}"

    def reply_call(self, call: Call, turn: Turn) -> Call | None:
        """A call in a turn's reply."""
        return self._call(call, _made_id(turn, call))

    def sent_call(self, call: Call, step: Step) -> Call | None:
        """A call in a history."""
        sent = next((each for each in step.calls if each.call is call), None)
        return self._call(call, _made_id_of(sent), sent.reuse) if sent else self._call(call, "")

    def call_id(self, sent: SentCall) -> str:
        """The id that `sent_call` gives it. Its loss is the call's, and is not noted again."""
        call = sent.call
        noted = len(self.losses)
        identifier = self._identifier(call.id, "", sent.reuse) if call.id else _made_id_of(sent)
        del self.losses[noted:]
        return identifier

    def _call(self, call: Call, made_id: str, reuse: int = 0) -> Call | None:
        if call.server:
            self.lose(call.pointer, f"the server-run call of {call.name}", material=True)
            return None
        if not call.id:
            self.lose(call.pointer, "an id for a call that had none", "added")
        identifier = self._identifier(call.id, call.id_at, reuse) if call.id else made_id
        adapted = Call(identifier, call.name, call.arguments, call.text, call.problem, call.kind)
        if call.kind == "custom" and not self.target.has("custom-tools"):
            adapted.kind, adapted.arguments, adapted.text = "function", {"input": call.text}, None
            self.change(call.arguments_at, "free text is wrapped as `input`")
        elif call.kind not in ("function", "custom"):
            adapted.kind = "function"
            what = f"the built-in {call.kind} becomes a function call"
            self.change(call.pointer, what, material=True)
        if call.namespace:
            self.lose(call.pointer, f"the namespace of {call.name}")
        return adapted

    def result(self, link: Link) -> tuple[Result, list[Part]]:
        """The result, and any media that must follow it in a user message. A wrong id stays so."""
        result, call = link.result, link.sent.call if link.sent else None
        if link.sent and link.kind != "wrong-id":
            identifier = self.call_id(link.sent)
        else:
            identifier = self._identifier(result.id or "no_id", result.id_at)
        content = self.content(result.content, in_result=len(result.content) == 1)
        moved: list[Part] = []
        if not self.target.has("media-results"):
            moved = [part for part in content if isinstance(part, Media)]
            content = [part for part in content if not isinstance(part, Media)]
            for part in moved:
                self.change(part.pointer, "media in a result moves to a user message")
        if result.is_error and not self.target.has("error-results"):
            self.lose(result.pointer, "the mark that this result is an error")
        if result.is_error and not content and self.target.has("needs-error-text"):
            content = [_NO_REASON]
            self.lose(result.pointer, "some words in an empty error result", "added")
        name = call.name if call else result.name or "unknown_tool"
        adapted = Result(identifier, name, tuple(content))
        adapted.is_error = result.is_error and self.target.has("error-results")
        adapted.custom = bool(call and call.kind == "custom" and self.target.has("custom-tools"))
        return adapted, moved

    def content(self, parts: Iterable[Part], *, in_result: bool = False) -> list[Part]:
        """The text and media that cross. Anything else is lost."""
        kept: list[Part] = []
        for part in parts:
            if isinstance(part, Text):
                if part.text.isspace() and self.target.has("needs-visible-text") and not in_result:
                    self.lose(part.pointer, "blank text")
                elif part.text:
                    kept.append(part)
            elif isinstance(part, Media):
                if part.file_id and not self._same_vendor:
                    self.lose(part.pointer, "a file stored with the provider", material=True)
                elif self.target.write_media(part) is None:
                    self.lose(part.pointer, f"media of the type {part.mime}", material=True)
                else:
                    kept.append(part)
            elif isinstance(part, Reasoning):
                self.lose(part.pointer, "reasoning state")
            elif isinstance(part, Result):
                self.lose(part.pointer, "the result of a server-run call", material=True)
            elif isinstance(part, Other):
                self.lose(part.pointer, f"a `{part.kind}` block")
        return kept


def _made_id(turn: Turn, call: Call) -> str:
    """For a call that came with none."""
    return f"call_turn{turn.number}_{turn.reply.calls.index(call)}"


def _made_id_of(sent: SentCall) -> str:
    if sent.origin and sent.source and sent.origin_is_sure:
        return _made_id(sent.origin, sent.source)
    return f"call_item{sent.depth}_{sent.index}"
