"""Rules on each call of a reply."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import pairwise

from inspector.analysis.rules.base import Rule, TurnContext
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Other, Tool
from inspector.model.finding import Fault
from inspector.model.jsontext import TOO_DEEP, Json, Object, as_object, try_loads, type_name
from inspector.model.pointer import dotted, resolve
from inspector.model.text import quote

_RETURN_ERROR = "Return the problem as the call's result, so that the model tries again."

ARGUMENTS_NOT_JSON = Rule(
    "arguments-not-json",
    "error",
    "A call's arguments are not a JSON object.",
    f"{_RETURN_ERROR} Strict mode prevents it.",
    "RFC 8259.",
    any_host=True,
)
ARGUMENTS_TRUNCATED = Rule(
    "arguments-truncated",
    "error",
    "The token limit cut a call off. If its arguments are valid all the same, it is a warning.",
    "Raise the output token limit. Do not run the call: its arguments are incomplete.",
    "cline/cline#13001.",
    any_host=True,
)
ARGUMENTS_CONCATENATED = Rule(
    "arguments-concatenated",
    "error",
    "One call's arguments are several JSON values back to back.",
    "Calls were merged, most often by a gateway that gives parallel calls one stream index.",
    "BerriAI/litellm#40603.",
    any_host=True,
)
ARGUMENTS_DOUBLE_ENCODED = Rule(
    "arguments-double-encoded",
    "error",
    "The arguments were encoded as JSON twice, so they parse to a string.",
    "Find the layer that serializes text that is JSON already.",
    "RFC 8259.",
    any_host=True,
)
ARGUMENTS_DOUBTFUL = Rule(
    "arguments-doubtful",
    "warning",
    "The arguments are an empty string, repeat a key, or are an object where a string is due. "
    "Clients differ on what that means.",
    "Read an empty string as {}, resend arguments as a string, and treat a repeated key as a "
    "failed call.",
    "RFC 8259, section 4.",
)
ARGUMENTS_SCHEMA = Rule(
    "arguments-schema",
    "error",
    "An argument breaks the tool's declared schema.",
    f"{_RETURN_ERROR} Strict mode prevents it.",
    "JSON Schema draft 2020-12. `format` is not asserted.",
    any_host=True,
)
ARGUMENT_STRINGIFIED = Rule(
    "argument-stringified",
    "error",
    "A list or an object is sent as JSON inside a string.",
    "Parse the string before running the tool, or use strict mode.",
    "earendil-works/pi#9931.",
    any_host=True,
)
SCHEMA_UNCHECKABLE = Rule(
    "schema-uncheckable",
    "note",
    "The arguments were not checked in full, because part of the schema is not valid or takes too "
    "long. A `pattern` that cannot be run is skipped, and the rest is checked.",
    "Simplify the schema's patterns and references.",
    "A pattern gets 0.1 s; a call gets 5,000 branches and one more for each byte.",
)
UNKNOWN_TOOL = Rule(
    "unknown-tool",
    "error",
    "The model calls, or a result loads, a tool that is not declared.",
    f"{_RETURN_ERROR} Check whether the prompt or history mentions it.",
    "The request's own declarations, those in the middle of the history included.",
    any_host=True,
)
CALL_ID = Rule(
    "call-id",
    "error",
    "A call in a reply shares its id with another, or has none (a warning), so its result "
    "cannot be paired.",
    "Give each call a unique id before you add it to the history.",
    "Each provider pairs by id, except Gemini's generateContent.",
    any_host=True,
)
REPEATED_CALL = Rule(
    "repeated-call",
    "warning",
    "The model makes the same call a third time running, after the same result twice.",
    "Make the result say what to do next, check that it reaches the model, and cap the loop.",
    "router-for-me/CLIProxyAPI#565.",
)

CALLS_IGNORED = Rule(
    "calls-ignored",
    "warning",
    "The same request is sent a third time running, and the same calls come back, none of which "
    "was ever answered.",
    "Add the calls and their results to the history. Trimming, or a repair after it, may be "
    "dropping them.",
    "Frameworks that drop orphaned results turn a trimming bug into this endless loop.",
)

_LONGEST_CYCLE = 4
_MOST_VIOLATIONS = 200


def suggestion(name: str, declared: Iterable[str]) -> str:
    names = sorted(declared)
    prefixed = [
        n for n in names if len(n) > 2 and len(name) > 2 and (name.endswith(n) or n.endswith(name))
    ]
    nearest = prefixed or get_close_matches(name[:200], names, 1)
    return f"The nearest declared name is {quote(nearest[0])}." if nearest else ""


def _cut_by_limit(call: Call, turn: Turn) -> bool:
    return turn.reply.stop == "length" and call in turn.reply.parts[-1:]


def _truncated(call: Call, turn: Turn, *, surely: bool) -> Fault:
    limit = "the token limit" + (
        f" of {turn.request.max_tokens:,}" if turn.request.max_tokens else ""
    )
    fix = ""
    if "context_window" in turn.reply.stop_text:
        limit, fix = "the end of the context window", "Shorten the history. Do not run the call."
    message = f"the arguments of {call.name} {'are' if surely else 'may be'} cut off by {limit}"
    return Fault(
        call.arguments_at, message, fix, ARGUMENTS_TRUNCATED.id, None if surely else "warning"
    )


def _count_values(text: str) -> int:
    """How many JSON objects stand back to back, if that is all that the text is."""
    decoder, end, count = json.JSONDecoder(), 0, 0
    try:
        while (start := text.find("{", end)) >= 0 and not text[end:start].strip():
            end, count = decoder.raw_decode(text, start)[1], count + 1
    except (ValueError, RecursionError):
        return 0
    return 0 if text[end:].strip() else count


@ARGUMENTS_NOT_JSON.on("call")
def _arguments(call: Call, context: TurnContext) -> Iterator[Fault]:
    turn, at, value = context.turn, call.arguments_at, call.arguments
    broke_off = not turn.reply.complete or turn.reply.error
    if call.kind != "function" or (broke_off and call in turn.reply.parts[-1:]):
        return
    tool = turn.tool_for(call)
    violations = list(_violations(call, tool, context)) if tool and type(value) is dict else []
    if _cut_by_limit(call, turn):
        yield _truncated(call, turn, surely=bool(call.problem or violations or call.text == ""))
    elif call.problem == TOO_DEEP:
        yield Fault(at, f"the arguments of {call.name} are {TOO_DEEP}", rule="unreadable-body")
    elif call.problem and (count := _count_values(call.text or "")) > 1:
        message = f"the arguments of {call.name} are {count} JSON objects back to back"
        yield Fault(at, message, rule=ARGUMENTS_CONCATENATED.id)
    elif call.problem:
        yield Fault(at, f"the arguments of {call.name} are not JSON: {call.problem}")
    elif type(value) is str and type(try_loads(value)) is dict:
        message = f"the arguments of {call.name} are a string that holds the JSON object"
        yield Fault(at, message, rule=ARGUMENTS_DOUBLE_ENCODED.id)
    elif type(value) is not dict:
        yield Fault(at, f"the arguments of {call.name} are {type_name(type(value))}, not an object")
    else:
        yield from violations


def _violations(call: Call, tool: Tool, context: TurnContext) -> Iterator[Fault]:
    violations = context.violations(tool, call.arguments)
    for index, violation in enumerate(violations[:_MOST_VIOLATIONS], 1):
        if violation.kind == "uncheckable":
            message = f"the schema of {call.name} cannot be evaluated in full: {violation.message}"
            yield Fault(call.arguments_at, message, rule=SCHEMA_UNCHECKABLE.id, subject=call.name)
            continue
        unlisted = len(violations) - index if index == _MOST_VIOLATIONS else 0
        in_text = call.text is not None
        yield Fault(
            call.arguments_at + ("" if in_text else violation.path),
            f"{call.name}{dotted(violation.path)}: {violation.message}"
            + (f" (and {unlisted:,} more violations)" if unlisted else ""),
            f"{_RETURN_ERROR} The server did not enforce `strict`." if tool.strict else "",
            ARGUMENT_STRINGIFIED.id if violation.kind == "stringified" else ARGUMENTS_SCHEMA.id,
            inner=violation.path if in_text else None,
            schema_pointer=None
            if tool in context.turn.reply.tools
            else tool.schema_at + violation.schema_pointer,
        )


@ARGUMENTS_DOUBTFUL.on("call")
def _doubtful(call: Call, context: TurnContext) -> Iterator[Fault]:
    if call.kind != "function" or call.problem:
        return
    if call.text is None:
        if context.dialect.text_arguments and call.arguments:
            yield Fault(call.arguments_at, f"the arguments of {call.name} are not in a string")
        return
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Json]]) -> Object:
        if len(found := dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return found

    if not call.text.strip():
        if context.turn.reply.complete and not _cut_by_limit(call, context.turn):
            tool = context.turn.tool_for(call)
            takes_none = tool and not resolve(tool.schema, "/properties")
            message = f"the arguments of {call.name} are an empty string"
            yield Fault(
                call.arguments_at, message, severity="note" if takes_none else None, subject=message
            )
    elif call.text.count(":") > len(as_object(call.arguments)):
        json.loads(call.text, object_pairs_hook=note_repeats)
        if repeated:
            yield Fault(
                call.arguments_at,
                f"the arguments of {call.name} repeat the key {quote(repeated[0])}",
            )


@UNKNOWN_TOOL.on("call")
def _unknown(call: Call, context: TurnContext) -> Iterator[Fault]:
    turn = context.turn
    if call.kind not in ("function", "custom") or (not call.name and not turn.reply.complete):
        return
    if call.name in turn.step.removed_tools:
        yield Fault(call.name_at, f"{quote(call.name)} is called after it was removed")
    elif turn.tool_for(call) is None:
        # These declare tools whose names only the provider knows.
        toolsets = any("toolset" in t.kind or "computer" in t.kind.lower() for t in turn.tools)
        searched = turn.step.blind and any(tool.kind == "tool_search" for tool in turn.tools)
        if (
            turn.request.hides_tools
            or searched
            or (toolsets and (call.namespace or turn.dialect.provider == "gemini"))
        ):
            message = f"{quote(call.name)} may be among the tools that the provider holds"
            yield Fault(call.name_at, message, rule="unverifiable", subject=call.name)
        else:
            fix = suggestion(call.name, (tool.name for tool in turn.tools))
            yield Fault(call.name_at, f"{quote(call.name)} is called, but is not declared", fix)


@UNKNOWN_TOOL.on("step")
def _unknown_reference(step: Step, context: TurnContext) -> Iterator[Fault]:
    blocks = (part for link in step.links for part in link.result.content)
    for block in (b for b in blocks if isinstance(b, Other) and b.kind == "tool_reference"):
        name, tools = (
            resolve(step.message.raw, block.pointer + "/tool_name"),
            context.turn.tools + step.tools,
        )
        if not any(tool.name == name or "toolset" in tool.kind for tool in tools):
            fix = "Keep the tool in `tools`, with `defer_loading`."
            message = f"this result loads {quote(name)}, which is not declared"
            yield Fault(
                f"{step.pointer}{block.pointer}/tool_name", message, fix, elsewhere="warning"
            )


@CALL_ID.on("reply")
def _ids(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    seen: set[str] = set()
    for call in turn.reply.calls:
        if call.id in seen:
            yield Fault(call.id_at, f"two calls of this reply have the id {quote(call.id)}")
        elif call.id:
            seen.add(call.id)
        elif (
            not call.server
            and call.layout.id
            and turn.dialect.name != "gemini"
            and turn.reply.complete
        ):
            yield Fault(call.id_at, f"the call of {call.name} has no id", severity="warning")


@REPEATED_CALL.on("reply")
def _repeated(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    calls = turn.reply.calls
    if not calls or turn.step.depth < 4:
        return
    rounds = _recent_rounds(turn)
    now = [(call.name, call.arguments) for call in calls]
    for period in range(1, len(rounds) // 2 + 1):
        if rounds[:period] == rounds[period : 2 * period] and now == [
            made for made, _ in rounds[period - 1]
        ]:
            message = (
                f"{calls[0].name} is called again with {quote(calls[0].arguments)}, after the "
                "same result twice"
            )
            yield Fault(calls[0].pointer, message, subject=message)
            return


def _recent_rounds(turn: Turn) -> list[list[tuple[tuple[str, Json], Json]]]:
    """Each recent reply's calls with their results, latest first, since the user last spoke."""
    rounds: list[list[tuple[tuple[str, Json], Json]]] = [[]]
    for step in turn.step.backwards():
        if step.is_prompt or len(rounds) > 2 * _LONGEST_CYCLE:
            break
        rounds[-1][:0] = (
            (
                (pending.call.name, pending.call.arguments),
                resolve(step.message.raw, link.result.pointer + link.result.layout.payload),
            )
            for link in step.links
            if (pending := link.pending)
        )
        if step.calls and rounds[-1]:
            rounds.append([])
    return [found for found in rounds if found]


@CALLS_IGNORED.on("reply")
def _ignored(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    calls = [call for call in turn.reply.calls if not call.server]
    run = context.lineage.twins_of(turn)[-3:] if calls else []
    # A forced call is an answer in itself, as in structured output, and gets no result.
    if [each.number for each in run] != [
        turn.number - 2,
        turn.number - 1,
        turn.number,
    ] or turn.request.choice.mode == "required":
        return
    made = [[(call.name, call.arguments) for call in each.reply.calls] for each in run]
    waited = all(
        a.exchange.started + a.exchange.duration <= b.exchange.started for a, b in pairwise(run)
    )
    if made[0] == made[1] == made[2] and waited and not any(each.answers for each in run):
        first = context.lineage.twins_of(turn)[0].number
        message = (
            f"the request of turn {first} keeps being sent, and its call of {calls[0].name} is "
            "never answered"
        )
        yield Fault(calls[0].pointer, message, origin_turn=first, subject=message)
