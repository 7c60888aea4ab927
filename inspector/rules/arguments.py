"""Rules on the arguments of each call of a reply."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Literal

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Tool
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

_NOTHING_STREAMED = (
    "The stream had no arguments for this call, so the server or a gateway has likely dropped "
    "them. Ask for a plain reply to see, and update the gateway."
)
RETURN_ERROR = "Return the problem as the call's result, so that the model tries again."
type _Form = Literal["object", "cut", "too-deep", "concatenated", "encoded-twice", "other"]
_SPACE = lazy_pattern(r"\s*")
_MOST_VIOLATIONS = 200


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
    f"{RETURN_ERROR} Strict mode prevents it.",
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
        fix = f"{RETURN_ERROR} The server did not enforce `strict`." if tool.strict else ""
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
    f"{RETURN_ERROR} Strict mode prevents it.",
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


RULES = (
    *(ARGUMENTS_NOT_JSON, ARGUMENTS_TRUNCATED, ARGUMENTS_CONCATENATED),
    *(ARGUMENTS_DOUBLE_ENCODED, ARGUMENTS_DOUBTFUL, ARGUMENTS_SCHEMA),
    *(ARGUMENT_STRINGIFIED, SCHEMA_UNCHECKABLE),
)
