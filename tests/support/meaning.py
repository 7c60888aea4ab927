"""What a turn says, free of its dialect, and whether an SDK's types accept a body."""

import json
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace
from pydantic import ConfigDict, TypeAdapter

from inspector.analysis.comparison import result_value
from inspector.model.canonical import Call, Text

PAIRING = {
    "missing-result",
    "orphan-result",
    "duplicate-result",
    "result-order",
    "duplicate-call-id",
}


def _call(call: Call):
    arguments = call.text if call.problem else call.arguments
    return call.name, {"input": arguments} if call.kind == "custom" else arguments


def calls_and_results(turn):
    """The history's calls with their results, then the reply's calls."""
    links = [
        link for step in reversed(list(turn.step.backwards())) for link in step.links if link.sent
    ]
    texts = [
        (
            _call(link.sent.call),
            result_value(replace(link.result, content=(Text(link.result.text),))),
        )
        for link in links
    ]
    return texts, [_call(call) for call in turn.reply.calls if not call.server]


@cache
def _request_type(dialect):
    if dialect == "openai-chat":
        from openai.types.chat.completion_create_params import CompletionCreateParamsBase as Params
    elif dialect == "openai-responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsBase as Params
    else:
        from anthropic.types.message_create_params import MessageCreateParamsBase as Params
    return TypeAdapter(list[Params], config=ConfigDict(arbitrary_types_allowed=True))


def _consume(node):
    """Pydantic checks an iterable only as it is read."""
    for item in (
        node.values()
        if isinstance(node, dict)
        else node
        if isinstance(node, list | Iterator)
        else ()
    ):
        _consume(item)


@cache
def _converse():
    from botocore.session import get_session

    return get_session().get_service_model("bedrock-runtime").operation_model("Converse")


def _validate_converse(body, side):
    from botocore.validate import validate_parameters

    validate_parameters(body, getattr(_converse(), side))


def validate_request(dialect, body):
    if dialect == "gemini":
        from google.genai import types

        for content in (*body["contents"], body.get("systemInstruction", {})):
            types.Content.model_validate_json(json.dumps(content))
        for tool in body.get("tools", ()):
            types.Tool.model_validate(tool)
        types.ToolConfig.model_validate(body.get("toolConfig", {}))
        types.GenerationConfig.model_validate(body.get("generationConfig", {}))
    elif dialect == "bedrock-converse":
        _validate_converse(body | {"modelId": "m"}, "input_shape")
    elif dialect == "ollama":
        from ollama._types import ChatRequest

        ChatRequest.model_validate(body)
    elif dialect == "cohere":
        from cohere import ChatMessageV2, ToolV2

        TypeAdapter(list[ChatMessageV2]).validate_python(body["messages"])
        TypeAdapter(list[ToolV2]).validate_python(body.get("tools", []))
    elif dialect == "gemini-interactions":
        from google.genai.interactions import CreateModelInteraction

        parsed = CreateModelInteraction.model_validate(body)
        assert not [
            each
            for each in (*parsed.input, *(parsed.tools or ()))
            if getattr(each, "is_unknown", False)
        ]
    else:
        _consume(_request_type(dialect).validate_python([body]))


def validate_reply(dialect, body):
    from anthropic.types import Message
    from cohere import V2ChatResponse
    from google.genai.interactions import Interaction
    from google.genai.types import GenerateContentResponse
    from ollama import ChatResponse
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    if dialect == "bedrock-converse":
        return _validate_converse(body, "output_shape")
    models = {
        "openai-chat": ChatCompletion,
        "openai-responses": Response,
        "anthropic": Message,
        "gemini": GenerateContentResponse,
        "gemini-interactions": Interaction,
        "ollama": ChatResponse,
        "cohere": V2ChatResponse,
    }
    return models[dialect].model_validate_json(json.dumps(body))
