"""Rules on structured output: a reply's text, and a tool's result, against their schemas."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from inspector.analysis.comparison import result_value
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Text, Tool
from inspector.model.finding import Fault
from inspector.model.jsontext import Json, loads, try_loads
from inspector.model.pointer import dotted, resolve
from inspector.rules.arguments import broken_keyword
from inspector.rules.history import describe, number_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

_MOST_VIOLATIONS = 20


def _misfits(
    value: Json, schema: Tool, at: str, subject: str, context: TurnContext
) -> Iterator[Fault]:
    for violation in context.schemas.violations(schema, value)[:_MOST_VIOLATIONS]:
        if violation.kind == "uncheckable":
            message = f"{subject} was not checked in full against its schema: {violation.message}"
            yield Fault(at, message, "Simplify the schema.", severity="note", subject=message)
            continue
        where = f" at {dotted(violation.path).lstrip('.')}" if violation.path else ""
        yield Fault(
            at,
            f"{subject}{where}: {violation.message}",
            inner=violation.path,
            schema_pointer=schema.schema_at + violation.schema_pointer if schema.pointer else None,
            keyword=broken_keyword(schema, violation.schema_pointer),
        )


def _text_at(body: Json, part: Text) -> str:
    """A part's pointer may be to the block that holds its text."""
    return part.pointer + ("/text" if type(resolve(body, part.pointer)) is dict else "")


def _reply(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    output, reply = turn.request.output, turn.reply
    if output is None or turn.failed or reply.stop not in ("end", "length"):
        return
    # A reply that continues the client's own opening is only the rest of the JSON.
    if turn.step.message.role == "assistant" or any(not call.server for call in reply.calls):
        return
    closing = takewhile(lambda part: isinstance(part, Text), reversed(reply.parts))
    texts = [part for part in closing if isinstance(part, Text) and part.text][::-1]
    if not texts:
        return
    # The answer may be cut into blocks, or follow some words of preamble.
    for text in ("".join(part.text for part in texts), texts[-1].text):
        try:
            value = loads(text)
        except ValueError as problem:
            why = str(problem)
        else:
            if context.schemas.violations(output, value):
                at = _text_at(turn.reply_body(), texts[-1])
                yield from _misfits(value, output, at, "the reply", context)
            return
    at = _text_at(turn.reply_body(), texts[-1])
    if reply.stop == "length":
        yield Fault(at, "the reply's JSON is cut off by the token limit", "Raise the token limit.")
    else:
        yield Fault(at, f"the reply is not JSON, although the request asks for that: {why}")


OUTPUT_SCHEMA = Rule(
    "output-schema",
    "error",
    "A request asks for structured output, and the reply is not JSON or breaks the schema.",
    "Turn on strict mode, and check that this server and model support structured output.",
    "The request's own `response_format`, `text.format`, `output_config` or their kin.",
    any_host=True,
    is_portable=True,
    on_reply=_reply,
)


@only_with("results")
def _results(step: Step, context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        sent, result = link.sent, link.result
        tool = context.turn.tool_for(sent.call) if sent else None
        if not (sent and tool and tool.output_at) or result.is_error or result.running:
            continue
        schema, at = context.schemas.of_results(tool), result.pointer + result.layout.payload
        value = result_value(result)
        # An SDK may have wrapped the value, or the schema may describe that wrapping.
        forms = value, resolve(step.message.raw, at), try_loads(result.text)
        if all(context.schemas.violations(schema, each) for each in forms if each is not None):
            subject = f"the result of the {describe(sent.call)}"
            for fault in _misfits(value, schema, step.pointer + at, subject, context):
                yield replace(fault, origin_turn=number_of(sent.origin))


RESULT_SCHEMA = Rule(
    "result-schema",
    "warning",
    "A result breaks the schema that its tool declares for its output.",
    "Return what the schema says, or correct the schema: the model relies on it.",
    "`output_schema` in openai 3.77.0; `responseJsonSchema` in google-genai 3.12.0.",
    is_portable=True,
    on_step=_results,
)

RULES = (OUTPUT_SCHEMA, RESULT_SCHEMA)
