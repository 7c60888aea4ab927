"""Rules on what is inside arguments and results, where a bug leaves valid JSON."""

import re
from collections.abc import Iterator

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Text
from inspector.model.finding import Fault
from inspector.model.jsontext import Json, as_object
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import child, dotted
from inspector.privacy.display import quote
from inspector.rules.history import describe, number_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with
from inspector.rules.template_tokens import PARSER_ADVICE, TEMPLATE_TOKEN

_SERIALIZED = {
    r'"?\[object \w+\]': "is JavaScript's text for an object, without its content",
    r"<[\w.<> ]{1,200} at 0x[\da-fA-F]+>\Z": "is Python's text for an object, without its content",
    r"\[?\{'type': '(text|image)'|\[?(CallToolResult|\w{0,20}(Text|Image)Content)\(|meta=None ": (
        "is the Python repr of content blocks, and not their content"
    ),
    r"undefined\Z": "is `undefined`: the tool returned nothing",
}
"""By how a result begins."""
_ANY_SERIALIZED = lazy_pattern("|".join(_SERIALIZED))
_MEDIA_AS_TEXT = lazy_pattern(r"(?:;base64,|[\"'])(?:iVBORw0KGgo|/9j/4)[A-Za-z\d+/]{200}")
_MEDIA_STARTS_WITHIN = 600
_ENDING_IN_TOKEN = lazy_pattern(rf"(?:{TEMPLATE_TOKEN.pattern})\s*\Z")
_LONGEST_TOKEN = 100


@only_with("results")
def _serialized(step: Step, _context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        result, text = link.result, link.result.text
        if _ANY_SERIALIZED.match(text):
            what, fix = next(said for form, said in _SERIALIZED.items() if re.match(form, text)), ""
        elif len(text) > 200 and _MEDIA_AS_TEXT.search(text, 0, _MEDIA_STARTS_WITHIN):
            what = "has an image as base64 text, which the model pays for and cannot see"
            fix = "Send it as an image block, or in a user message where results take none."
        else:
            continue
        whose = f"the result of the {describe(link.sent.call)}" if link.sent else "this result"
        at = step.pointer + result.pointer + result.layout.payload
        origin = number_of(link.sent.origin) if link.sent else None
        yield Fault(at, f"{whose} {what}", fix, origin_turn=origin)


RESULT_SERIALIZED = Rule(
    "result-serialized",
    "warning",
    "A result holds a program's text for an object, or an image's bytes, in place of its content.",
    "Await the value, and send its text or its JSON.",
    "extra-org/extra#132.",
    is_portable=True,
    on_step=_serialized,
)


def _suspect_texts(arguments: Json, at: str = "") -> Iterator[tuple[str, str]]:
    for key, value in as_object(arguments).items():
        if type(value) is dict:
            yield from _suspect_texts(value, child(at, key))
        elif type(value) is str and ("<" in value or "\ufffd" in value):
            yield child(at, key), value


def _is_markup(token: str, text: str) -> bool:
    """A tag that is both opened and closed belongs to the text."""
    name = re.match(r"</?(\w+)", token)
    is_pair = name and f"<{name[1]}" in text and f"</{name[1]}>" in text
    return bool(is_pair or token.rstrip().endswith("/>"))


def _garbled(call: Call, context: TurnContext) -> Iterator[Fault]:
    for path, text in _suspect_texts(call.arguments):
        # In the middle of a text a token may be meant, as in a file that the model writes.
        token = TEMPLATE_TOKEN.match(text) or _ENDING_IN_TOKEN.search(text[-_LONGEST_TOKEN:])
        if token and not _is_markup(token[0], text):
            what, fix = f"has the template token {quote(token[0].strip())}", ""
        elif "\ufffd" in text and context.turn.reply.streamed:
            what = "has a broken character"
            fix = "Have the server or gateway decode its stream across chunks."
        else:
            continue
        in_text = call.text is not None
        at = call.arguments_at + ("" if in_text else path)
        yield Fault(at, f"{call.name}{dotted(path)} {what}", fix, inner=path if in_text else None)


ARGUMENT_GARBLED = Rule(
    "argument-garbled",
    "warning",
    "An argument begins or ends with a token of the model's chat template, or was streamed with a "
    "broken character.",
    PARSER_ADVICE,
    "The special tokens of the Qwen, GLM, DeepSeek, Gemma and gpt-oss templates.",
    is_portable=True,
    on_call=_garbled,
)


def _call_dropped(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    step, origin = turn.step, turn.step.origin
    is_hollow = step.message.role == "assistant" and all(
        isinstance(part, Text) and not part.text for part in step.message.parts
    )
    if is_hollow and turn.parent and turn.parent.step.depth == step.depth - 1:
        origin = turn.parent
    if origin is None or step.calls or step.waiting or step.depth <= step.stored:
        return
    if calls := [call for call in origin.reply.calls if not call.server]:
        message = f"the reply of turn {origin.number} is resent without its {calls[0].name} call"
        yield Fault(step.pointer, message + ", and with no result", origin_turn=origin.number)


CALL_DROPPED = Rule(
    "call-dropped",
    "warning",
    "The history ends with a reply's text, without its calls or their results, so the model makes "
    "them again.",
    "Append the whole reply to the history, and then a result for each call.",
    "BigPizzaV3/CodexPlusPlus#1748.",
    is_portable=True,
    on_request=_call_dropped,
)

RULES = (ARGUMENT_GARBLED, RESULT_SERIALIZED, CALL_DROPPED)
