"""Rules on the name and the id of each call of a reply."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Other
from inspector.model.finding import Fault
from inspector.model.pointer import resolve
from inspector.privacy.display import quote
from inspector.rules.arguments import RETURN_ERROR
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with
from inspector.rules.template_tokens import PARSER_ADVICE, TEMPLATE_TOKEN


def suggestion(name: str, declared: Iterable[str]) -> str:
    names = sorted(declared)
    prefixed = [n for n in names if name.endswith(n) or n.endswith(name)]
    prefixed = [n for n in prefixed if min(len(n), len(name)) > 2]
    nearest = prefixed or get_close_matches(name[:200], names, 1)
    return f"The nearest declared name is {quote(nearest[0])}." if nearest else ""


def _is_undeclared(call: Call, turn: Turn) -> bool:
    is_named = call.kind in ("function", "custom") and (call.name or turn.reply.complete)
    return bool(is_named) and turn.tool_for(call) is None


def may_be_declared_unseen(call: Call, context: TurnContext) -> bool:
    """Its tool is not declared, but the request has tools whose names only the provider knows."""
    turn = context.turn
    if not _is_undeclared(call, turn) or turn.step.has_removed(call):
        return False
    toolsets = any("toolset" in t.kind or "computer" in t.kind.lower() for t in turn.tools)
    searched = turn.step.blind and any(tool.kind == "tool_search" for tool in turn.tools)
    in_toolset = toolsets and (call.namespace or "plain-built-in-calls" in context.traits)
    return bool(turn.request.hides_tools or searched or in_toolset)


@only_with("odd call")
def _unknown(call: Call, context: TurnContext) -> Iterator[Fault]:
    turn = context.turn
    if (
        call.kind in ("function", "custom")
        and turn.step.has_removed(call)
        and not _is_undeclared(call, turn)
    ):
        yield Fault(call.name_at, f"{quote(call.name)} is called after it was removed")
    elif _is_undeclared(call, turn) and not may_be_declared_unseen(call, context):
        fix = suggestion(call.name, (tool.name for tool in turn.tools))
        if not call.name:
            fix = "The server or a gateway has lost the name. Update it, or ask for a plain reply."
        elif TEMPLATE_TOKEN.search(call.name):
            fix = f"The name holds a token of the model's template. {PARSER_ADVICE}"
        yield Fault(call.name_at, f"{quote(call.name)} is called, but is not declared", fix)


@only_with("results")
def _unknown_reference(step: Step, context: TurnContext) -> Iterator[Fault]:
    for block in (part for link in step.links for part in link.result.content):
        if not isinstance(block, Other) or block.kind != "tool_reference":
            continue
        at = block.pointer + "/tool_name"
        name = resolve(step.message.raw, at)
        tools = context.turn.tools + step.tools
        if not any(tool.name == name or "toolset" in tool.kind for tool in tools):
            fix = "Keep the tool in `tools`, with `defer_loading`."
            message = f"this result loads {quote(name)}, which is not declared"
            yield Fault(step.pointer + at, message, fix, elsewhere="warning")


UNKNOWN_TOOL = Rule(
    "unknown-tool",
    "error",
    "The model calls, or a result loads, a tool that is not declared.",
    f"{RETURN_ERROR} Check whether the prompt or history mentions it.",
    "The request's own declarations, those in the middle of the history included.",
    any_host=True,
    is_portable=True,
    on_call=_unknown,
    on_step=_unknown_reference,
)


def _ids(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    needs_ids = turn.reply.complete and "takes-calls-without-ids" not in context.traits
    seen: set[str] = set()
    for call in turn.reply.calls:
        if call.id in seen:
            yield Fault(call.id_at, f"two calls of this reply have the id {quote(call.id)}")
        elif call.id:
            seen.add(call.id)
        elif needs_ids and not call.server and call.layout.id:
            yield Fault(call.id_at, f"the call of {call.name} has no id", severity="warning")


CALL_ID = Rule(
    "call-id",
    "error",
    "A call in a reply shares its id with another, or has none (a warning), so its result "
    "cannot be paired.",
    "Give each call a unique id before you add it to the history.",
    "Each provider pairs by id, except Gemini's generateContent.",
    any_host=True,
    is_portable=True,
    on_reply=_ids,
)


RULES = (UNKNOWN_TOOL, CALL_ID)
