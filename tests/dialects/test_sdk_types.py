"""Every item, block, event and stop reason of the three SDKs is understood, or listed here.

A new release of an SDK fails these tests until someone has decided which it is.
"""

import enum
import inspect
import typing

import pytest
from anthropic.types import beta
from google.genai import interactions as steps
from google.genai import types as gemini
from openai.types import chat, responses

from inspector.dialects import DIALECTS
from inspector.model.canonical import Other


def tags(union, key="type"):
    """The values that a union's members have under a key."""
    union = getattr(union, "__value__", union)
    origin, members = typing.get_origin(union), typing.get_args(union)
    if origin is typing.Literal:
        return set(members) - {"UNKNOWN"}
    if origin:
        members = members[:1] if origin is typing.Annotated else members
        return set().union(*(tags(member, key) for member in members))
    if isinstance(union, enum.EnumType):
        return {each.value for each in union}
    if key in getattr(union, "model_fields", ()):
        return tags(union.model_fields[key].annotation)
    return (
        tags(typing.get_type_hints(union)[key])
        if key in getattr(union, "__annotations__", ())
        else set()
    )


def in_message(tag):
    return {"role": "assistant", "content": [{"type": tag}]}


def as_item(tag):
    return {"type": tag, "role": "user"} if tag == "message" else {"type": tag}


# Each of these is kept and shown as it came. Those that change the tools are read for that alone.
BLOCKS = [
    (
        "anthropic",
        beta.BetaContentBlock | beta.BetaContentBlockParam,
        in_message,
        "compaction container_upload fallback mcp_tool_listing search_result "
        "tool_addition tool_removal",
    ),
    ("openai-chat", chat.ChatCompletionContentPartParam, in_message, ""),
    (
        "openai-responses",
        responses.ResponseOutputItem | responses.ResponseInputItemParam,
        as_item,
        "additional_tools compaction compaction_trigger configuration_update current_time_reminder "
        "item_reference mcp_list_tools reasoning_deadline",
    ),
    ("gemini-interactions", typing.Union[steps.Step, steps.Content], as_item, ""),  # noqa: UP007
]


@pytest.mark.parametrize(
    ("dialect", "union", "message", "passed"), BLOCKS, ids=[each[0] for each in BLOCKS]
)
def test_items_and_blocks(dialect, union, message, passed):
    def is_unread(tag):
        return any(
            type(part) is Other for part in DIALECTS[dialect].read_message(message(tag)).parts
        )

    assert len(tags(union)) > 3
    assert set(filter(is_unread, tags(union))) == set(passed.split())


def test_the_fields_of_a_gemini_part():
    def is_unread(name):
        value = "a" if name == "text" else {"name": "f"}
        message = DIALECTS["gemini"].read_message({"role": "model", "parts": [{name: value}]})
        return all(type(part) is Other for part in message.parts)

    remarks = {name for name in gemini.Part.model_fields if name.endswith("_metadata")}
    remarks |= {
        "media_resolution",
        "media_processing",
        "audio_transcription",
        "thought",
        "thought_signature",
    }
    assert set(filter(is_unread, gemini.Part.model_fields)) == remarks


# The item that closes them repeats what these say, or they only report progress.
RESPONSES_PASSED = (
    *(
        "response.audio.",
        "response.code_interpreter_call",
        "response.compaction.",
        "response.content_part.",
    ),
    *(
        "response.file_search_call.",
        "response.image_generation_call.",
        "response.mcp_call.",
        "response.mcp_list_tools.",
    ),
    *(
        "response.reasoning_summary_part.",
        "response.reasoning_text.",
        "response.refusal.",
        "response.shell_call_",
    ),
    *("response.web_search_call.", "response.output_text.annotation."),
    *(
        "response.custom_tool_call_input.done",
        "response.function_call_arguments.done",
        "response.mcp_call_arguments.done",
    ),
    *("response.output_text.done", "response.reasoning_summary_text.done"),
    # These hold the whole response so far, which is taken from any event.
    *("response.queued", "response.in_progress"),
)
EVENTS = [
    (
        "anthropic",
        tags(beta.BetaRawMessageStreamEvent | beta.BetaRawContentBlockDelta),
        ("citations_delta",),
    ),
    ("openai-responses", tags(responses.ResponseStreamEvent), RESPONSES_PASSED),
    ("gemini-interactions", tags(steps.InteractionSSEEvent, "event_type"), ("step.stop",)),
]


@pytest.mark.parametrize(("dialect", "events", "passed"), EVENTS, ids=[each[0] for each in EVENTS])
def test_events(dialect, events, passed):
    """An error event is read before any dialect's own code is."""
    source = inspect.getsource(inspect.getmodule(DIALECTS[dialect].fold)).partition("def unfold")[0]
    unread = {name for name in events - {"error"} if f'"{name}"' not in source}
    assert unread == {name for name in events if name.startswith(passed)}
    assert len(events - unread) > 3


STOPS = [
    (
        "anthropic",
        tags(beta.BetaStopReason),
        lambda reason: {"content": [], "stop_reason": reason},
        {
            "end": "end_turn stop_sequence",
            "calls": "tool_use",
            "length": "max_tokens model_context_window_exceeded",
            "paused": "compaction pause_turn",
            "refusal": "refusal",
            "failed": "schema_enforcement_failed server_timeout",
        },
    ),
    (
        "openai-chat",
        tags(chat.chat_completion.Choice, "finish_reason"),
        lambda reason: {"choices": [{"finish_reason": reason}]},
        {
            "end": "stop",
            "calls": "function_call tool_calls",
            "length": "length",
            "refusal": "content_filter",
        },
    ),
    (
        "openai-responses",
        tags(responses.ResponseStatus),
        lambda status: {"status": status},
        {
            "end": "completed",
            "length": "incomplete",
            "pending": "in_progress queued",
            "failed": "cancelled failed",
        },
    ),
    (
        "gemini",
        tags(gemini.FinishReason),
        lambda reason: {"candidates": [{"finishReason": reason}]},
        {
            "end": "FINISH_REASON_UNSPECIFIED STOP",
            "length": "MAX_TOKENS",
            "paused": "CONTINUATION",
            "refusal": "BLOCKLIST ESCALATION IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION "
            "IMAGE_SAFETY "
            "LANGUAGE MODEL_ARMOR PROHIBITED_CONTENT PUP_LIMITED_DISABLED RECITATION SAFETY SPII",
            "failed": "IMAGE_OTHER MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE NO_IMAGE OTHER "
            "MISSING_THOUGHT_SIGNATURE TOO_MANY_TOOL_CALLS UNEXPECTED_TOOL_CALL",
        },
    ),
    (
        "gemini-interactions",
        tags(steps.Interaction, "status"),
        lambda status: {"status": status},
        {
            "end": "completed idle",
            "calls": "requires_action",
            "length": "budget_exceeded incomplete",
            "paused": "requires_continuation",
            "pending": "in_progress queued",
            "failed": "cancelled failed",
        },
    ),
]


@pytest.mark.parametrize(
    ("dialect", "reasons", "reply", "meanings"), STOPS, ids=[each[0] for each in STOPS]
)
def test_stop_reasons(dialect, reasons, reply, meanings):
    read = {reason: DIALECTS[dialect].read_reply(reply(reason)).stop for reason in reasons}
    assert read == {reason: stop for stop, listed in meanings.items() for reason in listed.split()}
