"""Rules on a reply as a whole."""

import re
from collections.abc import Iterator

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Media, Other, Reasoning, Text
from inspector.model.errors import MAX_BODY_BYTES, MAX_NESTING, MEGABYTE
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import TOO_DEEP, as_text
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import parent, resolve
from inspector.privacy.display import clip, quote
from inspector.rules.arguments import argument_form, arguments_fault
from inspector.rules.rejections import PROVIDER_ERROR
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

_CALL_LOST = (
    "The server's parser or a gateway has lost the call. Update it, and have the client treat this "
    "reply as the end of the turn."
)
_CALL_MARKUP = lazy_pattern(
    r"(?:<tool_call>|<tool_use>|\[TOOL_CALLS\]|<\|python_tag\|>)(?=\s*(?:[\[{<]|[\w.-]+\s*[\[{(<\n]))"
    r"|<function[= ]|<invoke |<[|｜]tool[_▁]call[_▁]begin[|｜]>"
    r"|(?:^|```)tool_(?:code|call)\n|to=functions\.|default_api[.:]"
)
_NAME_KEY = lazy_pattern(r'"(?:name|tool|function|tool_name)"\s*:\s*(?=")')
_WORD = lazy_pattern(r"[\w.-]+")
_CLOSING_TAG = lazy_pattern(r"</([\w.-]+)>$")
_PYTHON_CALL = lazy_pattern(r"\[?([\w.-]+)\(.*\)\]?", re.DOTALL)
_ARGUMENTS_KEY = lazy_pattern(r'"(?:arguments|parameters|args|input)"\s*:')


STREAM_MISNUMBERED = Rule(
    Defect.STREAM_MISNUMBERED.value,
    "warning",
    "A stream's indexes do not tell its calls apart, or its fragments do not add up, so clients "
    "merge, drop or garble calls.",
    "Have the server number each call, or start a new call at each new id.",
    "ollama/ollama#15457; openai/openai-python#3246.",
)


STREAM_GRAMMAR = Rule(
    Defect.STREAM_GRAMMAR.value,
    "warning",
    "A stream's events are out of order, lack a field, or go on after its ending. The server or a "
    "gateway is at fault, and not the model.",
    "Update the server or gateway, or ask it for a plain reply.",
    "The event types of the official SDKs; BerriAI/litellm#31910.",
)


@only_with("odd ending")
def _failed(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    reply = turn.reply
    if reply.stop == "failed" and not reply.error:
        detail = as_text(resolve(turn.reply_body(), parent(reply.stop_at) + "/finishMessage"))
        message = f"the reply stopped with {quote(reply.stop_text)}"
        yield Fault(reply.stop_at, f"{message}: {clip(detail, 200)}" if detail else message)


REPLY_FAILED = Rule(
    "reply-failed",
    "error",
    "The reply reports a failure under HTTP 200, such as Gemini's MALFORMED_FUNCTION_CALL or "
    "Anthropic's schema_enforcement_failed.",
    "Run none of its calls. Retry, and simplify the schema if it recurs.",
    "The stop reasons in the official SDKs.",
    any_host=True,
    on_reply=_failed,
)


@only_with("odd ending")
def _refusal(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if turn.reply.stop == "refusal":
        yield Fault(turn.reply.stop_at, f"the reply stopped with {quote(turn.reply.stop_text)}")


REFUSAL = Rule(
    "refusal",
    "warning",
    "The model or a safety filter refused.",
    "Handle this stop reason: calls in such a reply may be incomplete.",
    "The stop reasons in the official SDKs.",
    on_reply=_refusal,
)


def _names_in_calls(text: str) -> set[str]:
    """The words that stand where a tool's name would, if the text spells a call."""
    bare = text.strip().strip("`").strip()
    openings = [found.end() for found in _CALL_MARKUP.finditer(bare)]
    # JSON counts only where it ends the reply; elsewhere it is an explanation.
    if bare.endswith(("}", "]")) and _ARGUMENTS_KEY.search(bare):
        openings += (found.end() for found in _NAME_KEY.finditer(bare))
    named = {word for at in openings[:50] for word in _WORD.findall(bare[at : at + 60])[:4]}
    if tagged := _CLOSING_TAG.search(bare[-80:]):
        named.add(tagged[1])
    if called := _PYTHON_CALL.fullmatch(bare):
        named.add(called[1])
    return named | {word.removeprefix("functions.") for word in named}


@only_with("no calls")
def _call_as_text(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    """Reasoning counts only if nothing else is said."""
    if turn.reply.calls:
        return
    kind: type[Text | Reasoning] = Text if turn.reply.text else Reasoning
    for part in (part for part in turn.reply.parts if isinstance(part, kind)):
        named = _names_in_calls(part.text)
        for tool in turn.tools:
            if tool.user_defined and tool.name in named:
                yield Fault(part.pointer, f"a call of {quote(tool.name)} is written as text")
                return


CALL_AS_TEXT = Rule(
    "call-as-text",
    "warning",
    "The reply spells a call of a declared tool in its text, where no client will run it.",
    "Turn on the server's tool call parser for this model, or use its own chat template.",
    "vllm-project/vllm#21571.",
    on_reply=_call_as_text,
)


@only_with("no calls")
def _empty(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    reply, exchange = turn.reply, turn.exchange
    if reply.error or reply.faults or exchange.failure or not reply.complete or reply.calls:
        return
    # Clients probe a quota, or warm a cache, with a request that asks for nothing.
    if turn.request.max_tokens == 1 or turn.request.is_warm_up or any(_call_as_text(turn, context)):
        return
    if reply.stop == "calls":
        message = f"the reply stopped with {quote(reply.stop_text)}, but has no call"
        yield Fault(reply.stop_at, message, _CALL_LOST)
    elif reply.stop is None and exchange.received:
        message = f"the reply is not in the shape of {turn.dialect.label}"
        yield Fault("", message, "Check the base URL.")
    elif reply.stop in ("end", "length") and not reply.text:
        if any(isinstance(part, Media | Other) for part in reply.parts):
            return
        why = "; the token limit was spent before any output" if reply.stop == "length" else ""
        yield Fault(reply.parts_at, f"the reply has no text and no call{why}")


EMPTY_REPLY = Rule(
    "empty-reply",
    "warning",
    "The reply has no text and no call, or says that it stopped for calls and has none.",
    "Check the ids and names of the last results, and the output token limit.",
    "archestra-ai/archestra#7583.",
    on_reply=_empty,
)


def _stop_mismatch(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    reply = turn.reply
    is_told = "stops-for-calls" in context.traits and not turn.request.choice.names
    is_done = reply.stop == "end" and (reply.stop_text or reply.streamed) and not turn.failed
    if is_told and is_done and any(not call.server for call in reply.calls):
        reason = quote(reply.stop_text) if reply.stop_text else "no reason"
        message = f"the reply has calls, but stopped with {reason}"
        yield Fault(reply.stop_at, message)


STOP_MISMATCH = Rule(
    "stop-mismatch",
    "warning",
    "A reply has calls, and a stop reason that says that it is done. Clients that go by the stop "
    "reason never run them.",
    "Run a reply's calls whatever its stop reason, or have the server report the right one.",
    "The stop reasons in the official SDKs.",
    on_reply=_stop_mismatch,
)


@only_with("odd ending")
def _incomplete(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    reply = turn.reply
    if reply.complete or turn.exchange.failure:
        return
    if reply.parts and isinstance(last := reply.parts[-1], Call):
        call = f"the call of {last.name}" if last.name else "a call"
        message = f"the stream ends in {call}, with no closing event"
        yield Fault(last.arguments_at, message)
    else:
        yield Fault(reply.parts_at, "the stream ends with no closing event")


STREAM_INCOMPLETE = Rule(
    Defect.STREAM_INCOMPLETE.value,
    "error",
    "A stream ends without its closing event.",
    "Retry the turn. Do not run or resend a call that was cut off.",
    "anthropics/anthropic-sdk-typescript#842.",
    any_host=True,
    on_reply=_incomplete,
)


@only_with("odd ending")
def _transport(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    failure, reply = turn.exchange.failure, turn.reply
    # SDKs often hang up as soon as they have the closing event, and that is no fault.
    if failure and not failure.lost_a_body and not (reply.complete and reply.stop):
        hung_up = failure.kind == "client-closed"
        fix = "Raise the client's timeout, unless the user cancelled." if hung_up else ""
        yield Fault("", failure.detail, fix, severity="warning" if hung_up else None)


TRANSPORT_FAILURE = Rule(
    "transport-failure",
    "error",
    "The exchange broke below HTTP: no connection, a TLS failure, a reset, or a client that hung "
    "up (a warning).",
    "Check the upstream's address, its certificate and the client's timeout.",
    "What the recorder saw.",
    any_host=True,
    on_reply=_transport,
)


@only_with("odd call")
def _too_deep(call: Call, context: TurnContext) -> Iterator[Fault]:
    if call.problem and argument_form(call, context.turn) == "too-deep":
        yield arguments_fault(call, f"are {TOO_DEEP}")


@only_with("odd ending")
def _not_kept(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if (failure := turn.exchange.failure) and failure.lost_a_body:
        yield Fault("", failure.detail)


UNREADABLE_BODY = Rule(
    Defect.UNREADABLE_BODY.value,
    "error",
    f"A body is not JSON, or is past a limit: {MAX_BODY_BYTES // MEGABYTE} MiB, or {MAX_NESTING} "
    "levels of nesting.",
    "Look at the raw view of the turn.",
    "RFC 8259.",
    signatures=("not valid JSON", "could not parse the JSON", "Invalid JSON payload"),
    any_host=True,
    on_call=_too_deep,
    on_reply=_not_kept,
)


RULES = (
    *(PROVIDER_ERROR, REPLY_FAILED, REFUSAL),
    *(EMPTY_REPLY, CALL_AS_TEXT, STREAM_INCOMPLETE),
    *(STREAM_MISNUMBERED, STREAM_GRAMMAR, STOP_MISMATCH, TRANSPORT_FAILURE, UNREADABLE_BODY),
)
