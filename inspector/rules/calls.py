"""Rules on each call of a reply."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Other, Text, Tool
from inspector.model.finding import Fault
from inspector.model.jsontext import (
    TOO_DEEP,
    Json,
    ScanError,
    as_object,
    scan_values,
    try_loads,
    type_name,
)
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import dotted, keys, resolve
from inspector.privacy.display import quote
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with
from inspector.rules.template_tokens import PARSER_ADVICE, TEMPLATE_TOKEN

_NOTHING_STREAMED = (
    "The stream had no arguments for this call, so the server or a gateway has likely dropped "
    "them. Ask for a plain reply to see, and update the gateway."
)
_RETURN_ERROR = "Return the problem as the call's result, so that the model tries again."
type _Form = Literal["object", "cut", "too-deep", "concatenated", "encoded-twice", "other"]
_SPACE = lazy_pattern(r"\s*")
_LONGEST_CYCLE = 4
_MOST_VIOLATIONS = 200


def suggestion(name: str, declared: Iterable[str]) -> str:
    names = sorted(declared)
    prefixed = [n for n in names if name.endswith(n) or n.endswith(name)]
    prefixed = [n for n in prefixed if min(len(n), len(name)) > 2]
    nearest = prefixed or get_close_matches(name[:200], names, 1)
    return f"The nearest declared name is {quote(nearest[0])}." if nearest else ""


def _cut_by_limit(call: Call, turn: Turn) -> bool:
    return turn.reply.stop == "length" and call in turn.reply.parts[-1:]


def _count_objects(text: str) -> int:
    """How many JSON objects stand back to back, if that is all that the text is."""
    try:
        found = list(scan_values(text, gap=_SPACE))
    except ScanError:
        return 0
    is_all = found and not text[found[-1][2] :].strip()
    return len(found) if is_all and all(type(value) is dict for value, _, _ in found) else 0


def is_encoded_twice(call: Call) -> bool:
    return type(call.arguments) is str and type(try_loads(call.arguments)) is dict


def argument_form(call: Call, turn: Turn) -> _Form | None:
    """What a call's arguments are. One rule judges each form, and none judges None."""
    reply = turn.reply
    if call.kind != "function":
        return None
    if (not reply.complete or reply.error) and call in reply.parts[-1:]:
        return None
    if _cut_by_limit(call, turn):
        return "cut"
    if type(call.arguments) is dict:
        return "object"
    if call.problem == TOO_DEEP:
        return "too-deep"
    if call.problem and _count_objects(call.text or "") > 1:
        return "concatenated"
    return "encoded-twice" if is_encoded_twice(call) else "other"


def arguments_fault(call: Call, problem: str) -> Fault:
    return Fault(call.arguments_at, f"the arguments of {call.name} {problem}")


@only_with("odd call")
def _not_json(call: Call, context: TurnContext) -> Iterator[Fault]:
    if argument_form(call, context.turn) == "other":
        kind = type_name(type(call.arguments))
        what = f"not JSON: {call.problem}" if call.problem else f"{kind}, not an object"
        yield arguments_fault(call, f"are {what}")


ARGUMENTS_NOT_JSON = Rule(
    "arguments-not-json",
    "error",
    "A call's arguments are not a JSON object.",
    f"{_RETURN_ERROR} Strict mode prevents it.",
    "RFC 8259.",
    any_host=True,
    is_portable=True,
    on_call=_not_json,
)


@only_with("odd call")
def _truncated(call: Call, context: TurnContext) -> Iterator[Fault]:
    turn = context.turn
    if argument_form(call, turn) != "cut":
        return
    tool = turn.tool_for(call) if type(call.arguments) is dict else None
    breaks_schema = tool and context.schemas.violations(tool, call.arguments)
    surely = call.problem or call.text == "" or breaks_schema
    most, fix = turn.request.max_tokens, ""
    limit = f"the token limit of {most:,}" if most else "the token limit"
    if "context_window" in turn.reply.stop_text:
        limit, fix = "the end of the context window", "Shorten the history. Do not run the call."
    message = f"the arguments of {call.name} {'are' if surely else 'may be'} cut off by {limit}"
    yield Fault(call.arguments_at, message, fix, severity=None if surely else "warning")


ARGUMENTS_TRUNCATED = Rule(
    "arguments-truncated",
    "error",
    "The token limit cut a call off. If its arguments are valid all the same, it is a warning.",
    "Raise the output token limit. Do not run the call: its arguments are incomplete.",
    "cline/cline#13001.",
    any_host=True,
    is_portable=True,
    on_call=_truncated,
)


@only_with("odd call")
def _concatenated(call: Call, context: TurnContext) -> Iterator[Fault]:
    if call.problem and argument_form(call, context.turn) == "concatenated":
        count = _count_objects(call.text or "")
        yield arguments_fault(call, f"are {count} JSON objects back to back")


ARGUMENTS_CONCATENATED = Rule(
    "arguments-concatenated",
    "error",
    "One call's arguments are several JSON values back to back.",
    "Calls were merged, most often by a gateway that gives parallel calls one stream index.",
    "BerriAI/litellm#40603.",
    any_host=True,
    is_portable=True,
    on_call=_concatenated,
)


@only_with("odd call")
def _encoded_twice(call: Call, context: TurnContext) -> Iterator[Fault]:
    if type(call.arguments) is str and argument_form(call, context.turn) == "encoded-twice":
        yield arguments_fault(call, "are a string that holds the JSON object")


ARGUMENTS_DOUBLE_ENCODED = Rule(
    "arguments-double-encoded",
    "error",
    "The arguments were encoded as JSON twice, so they parse to a string.",
    "Find the layer that serializes text that is JSON already.",
    "RFC 8259.",
    any_host=True,
    is_portable=True,
    on_call=_encoded_twice,
)


def broken_keyword(tool: Tool, pointer: str) -> str:
    """With its value. Empty where the pointer is to a whole schema."""
    value = resolve(tool.schema, pointer)
    return (
        ""
        if type(value) is dict or not pointer
        else f"{quote(keys(pointer)[-1])}: {quote(value, 120)}"
    )


def _violations(kind: str, call: Call, context: TurnContext) -> Iterator[Fault]:
    """Those of one kind. The three rules that ask share one validation."""
    turn = context.turn
    if argument_form(call, turn) != "object" or (tool := turn.tool_for(call)) is None:
        return
    violations = context.schemas.violations(tool, call.arguments)
    for index, violation in enumerate(violations[:_MOST_VIOLATIONS], 1):
        if violation.kind != kind:
            continue
        if kind == "uncheckable":
            message = f"the schema of {call.name} cannot be evaluated in full: {violation.message}"
            yield Fault(call.arguments_at, message, subject=call.name)
            continue
        unlisted = len(violations) - index if index == _MOST_VIOLATIONS else 0
        more = f" (and {unlisted:,} more violations)" if unlisted else ""
        in_text = call.text is not None
        in_request = tool not in turn.reply.tools
        fix = f"{_RETURN_ERROR} The server did not enforce `strict`." if tool.strict else ""
        if turn.reply.streamed and not (call.arguments or turn.on_vendor_host):
            fix = _NOTHING_STREAMED
        yield Fault(
            call.arguments_at + ("" if in_text else violation.path),
            f"{call.name}{dotted(violation.path)}: {violation.message}{more}",
            fix,
            inner=violation.path if in_text else None,
            schema_pointer=tool.schema_at + violation.schema_pointer
            if in_request and tool.pointer
            else None,
            keyword=broken_keyword(tool, violation.schema_pointer),
        )


ARGUMENTS_SCHEMA = Rule(
    "arguments-schema",
    "error",
    "An argument breaks the tool's declared schema.",
    f"{_RETURN_ERROR} Strict mode prevents it.",
    "JSON Schema draft 2020-12. `format` is not asserted.",
    any_host=True,
    is_portable=True,
    on_call=partial(_violations, "broken"),
)


ARGUMENT_STRINGIFIED = Rule(
    "argument-stringified",
    "error",
    "A list or an object is sent as JSON inside a string.",
    "Parse the string before running the tool, or use strict mode.",
    "earendil-works/pi#9931.",
    any_host=True,
    is_portable=True,
    on_call=partial(_violations, "stringified"),
)


SCHEMA_UNCHECKABLE = Rule(
    "schema-uncheckable",
    "note",
    "The arguments were not checked in full, because part of the schema is not valid or takes too "
    "long. A `pattern` that cannot be run is skipped, and the rest is checked.",
    "Simplify the schema's patterns and references.",
    "A pattern may backtrack 100,000 times. A schema may have 5,000 references, and where they "
    "branch, take 2,000,000 steps for one value.",
    on_call=partial(_violations, "uncheckable"),
)


def _repeated_key(text: str) -> str | None:
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Json]]) -> None:
        if len(dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])

    json.loads(text, object_pairs_hook=note_repeats)
    return repeated[0] if repeated else None


def _doubtful(call: Call, context: TurnContext) -> Iterator[Fault]:
    if call.kind != "function" or call.problem:
        return
    if call.text is None:
        if "text-arguments" in context.traits and call.arguments:
            yield arguments_fault(call, "are not in a string")
    elif call.text.strip():
        may_repeat = call.text.count(":") > len(as_object(call.arguments))
        if may_repeat and (key := _repeated_key(call.text)) is not None:
            yield arguments_fault(call, f"repeat the key {quote(key)}")
    elif context.turn.reply.complete and not _cut_by_limit(call, context.turn):
        tool = context.turn.tool_for(call)
        takes_none = tool and not resolve(tool.schema, "/properties")
        said = f"the arguments of {call.name} are an empty string"
        yield Fault(call.arguments_at, said, severity="note" if takes_none else None, subject=said)


ARGUMENTS_DOUBTFUL = Rule(
    "arguments-doubtful",
    "warning",
    "The arguments are an empty string, repeat a key, or are an object where a string is due. "
    "Clients differ on what that means.",
    "Read an empty string as {}, resend arguments as a string, and treat a repeated key as a "
    "failed call.",
    "RFC 8259, section 4.",
    on_call=_doubtful,
)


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
    f"{_RETURN_ERROR} Check whether the prompt or history mentions it.",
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


class _Round(NamedTuple):
    """The calls of one reply, each as its name and arguments, and their results."""

    calls: list[tuple[str, Json]]
    results: list[Json]


def _recent_rounds(turn: Turn) -> list[_Round]:
    """Those since the user last spoke, latest first."""
    rounds: list[_Round] = []
    current = _Round([], [])
    for step in turn.step.backwards():
        if step.is_prompt or len(rounds) == 2 * _LONGEST_CYCLE:
            break
        for link in reversed(step.links):
            if link.sent:
                at = link.result.pointer + link.result.layout.payload
                current.calls.insert(0, (link.sent.call.name, link.sent.call.arguments))
                current.results.insert(0, resolve(step.message.raw, at))
        if step.calls and current.calls:
            rounds.append(current)
            current = _Round([], [])
    return [*rounds, current] if current.calls else rounds


def _loop_cause(turn: Turn) -> str:
    """Advice, where the request shows why the model calls again."""
    if turn.request.choice.mode == "required":
        return 'The tool choice forces a call in every turn. Set it to "auto" after the first.'
    results = [link.result for step in turn.newest_steps() for link in step.links]
    if any(result.is_error for result in results):
        return "The tool fails each time. Mend it, or have its error say what to do instead."
    said = (r.text.strip() for r in results if all(isinstance(p, Text) for p in r.content))
    if any(text in ("", "{}", "[]", "null", "None") for text in said):
        return "The result is empty, so the model cannot tell that the call ran. Say what happened."
    return ""


def _was_made_lately(call: Call, turn: Turn) -> bool:
    """Far cheaper than the rounds, and seldom true."""
    step, runs = turn.step, 0
    while step.before and runs <= _LONGEST_CYCLE and not step.is_prompt:
        for link in step.links:
            if link.sent and link.sent.call.arguments == call.arguments:
                return True
        runs += bool(step.calls and not step.before.calls and step.before.links)
        step = step.before
    return False


def _repeated(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    calls = turn.reply.calls
    if not calls or turn.step.depth < 4:
        return
    if not _was_made_lately(calls[0], turn):
        return
    rounds = _recent_rounds(turn)
    now = [(call.name, call.arguments) for call in calls]
    for period in range(1, len(rounds) // 2 + 1):
        if rounds[:period] == rounds[period : 2 * period] and now == rounds[period - 1].calls:
            again = f"{calls[0].name} is called again with {quote(calls[0].arguments)}"
            message = f"{again}, after the same result twice"
            yield Fault(calls[0].pointer, message, _loop_cause(turn), subject=message)
            return


REPEATED_CALL = Rule(
    "repeated-call",
    "warning",
    "The model makes the same call a third time running, after the same result twice.",
    "Make the result say what to do next, check that it reaches the model, and cap the loop.",
    "router-for-me/CLIProxyAPI#565.",
    is_portable=True,
    on_reply=_repeated,
)


def _ignored(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if not (turn.twin and turn.twin.twin) or turn.twin.twin.number != turn.number - 2:
        return
    if not (calls := [call for call in turn.reply.calls if not call.server]):
        return
    # A forced call is an answer in itself, as in structured output, and gets no result.
    if turn.request.choice.mode == "required":
        return
    run = turn.twin.twin, turn.twin, turn
    made = [[(call.name, call.arguments) for call in each.reply.calls] for each in run]
    exchanges = (each.exchange for each in run)
    waited = all(a.started + a.duration <= b.started for a, b in pairwise(exchanges))
    if made[0] == made[1] == made[2] and waited and not any(each.answers for each in run):
        resent = f"the request of turn {turn.first_twin} keeps being sent"
        message = f"{resent}, and its call of {calls[0].name} is never answered"
        yield Fault(calls[0].pointer, message, origin_turn=turn.first_twin, subject=message)


CALLS_IGNORED = Rule(
    "calls-ignored",
    "warning",
    "The same request is sent a third time running, and the same calls come back, none of which "
    "was ever answered.",
    "Add the calls and their results to the history. Trimming, or a repair after it, may be "
    "dropping them.",
    "Frameworks that drop orphaned results turn a trimming bug into this endless loop.",
    on_reply=_ignored,
)


RULES = (
    *(ARGUMENTS_NOT_JSON, ARGUMENTS_TRUNCATED, ARGUMENTS_CONCATENATED),
    *(ARGUMENTS_DOUBLE_ENCODED, ARGUMENTS_DOUBTFUL, ARGUMENTS_SCHEMA),
    *(ARGUMENT_STRINGIFIED, SCHEMA_UNCHECKABLE, UNKNOWN_TOOL),
    *(CALL_ID, REPEATED_CALL, CALLS_IGNORED),
)
