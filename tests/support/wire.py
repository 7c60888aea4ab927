"""Scripted traffic in each dialect, written out as it travels: URL, request, status and reply.

A reply that is a list is a stream of those events. What is private says "Zelda" or 77710.
"""

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "title": "Zelda",
    "properties": {
        "city": {
            "type": "string",
            "description": "Zelda's",
            "pattern": "^Zelda",
            "default": "Zelda",
        },
        "unit": {"$ref": "#/$defs/Zelda"},
        "days": {"type": "integer", "maximum": 77710},
    },
    "required": ["city"],
    "additionalProperties": False,
    "$defs": {"Zelda": {"enum": ["Zelda c", "Zelda f"]}},
}
ARGUMENTS = {"city": "Zelda Town", "unit": "Zelda k", "days": 77710}
TEXT_ARGUMENTS = '{"city": "Zelda Town", "unit": "Zelda k", "days": 77710}'
TOOL = {"name": "forecast", "description": "For Zelda."}
IMAGE = "WmVsZGE="
ERROR = {"error": {"message": "Invalid value 'Zelda Town'", "type": "invalid_request_error"}}

_CHAT = {
    "model": "gpt-5",
    "user": "Zelda",
    "metadata": {"Zelda": "Zelda"},
    "stop": ["Zelda"],
    "logit_bias": {"77710": 1},
    "tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}],
}
_CHAT_PROMPT = [
    {"role": "system", "content": "Serve Zelda."},
    {
        "role": "user",
        "name": "Zelda",
        "content": [
            {"type": "text", "text": "data:Zelda, 77710"},
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}},
        ],
    },
]
_CHAT_CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "forecast", "arguments": TEXT_ARGUMENTS},
}
_CHAT_RESULT = [
    {"role": "assistant", "reasoning_content": "Zelda?", "tool_calls": [_CHAT_CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": '{"Zelda": 77710}'},
]


def _chunk(delta, **fields):
    return {"id": "chatcmpl-1", "choices": [{"index": 0, "delta": delta, **fields}]}


_CHAT_URL = "https://api.openai.com/v1/chat/completions"
_CHAT_TURNS = [
    (
        _CHAT_URL,
        {**_CHAT, "messages": _CHAT_PROMPT, "stream": True},
        200,
        [
            _chunk({"role": "assistant", "content": "For Zel"}) | {"prompt_token_ids": [77710, 2]},
            _chunk({"content": "da"}, logprobs={"content": [{"token": "Zelda", "bytes": [77710]}]}),
            _chunk({"tool_calls": [{"index": 0, **_CHAT_CALL}]}, finish_reason="tool_calls"),
        ],
    ),
    (_CHAT_URL, {**_CHAT, "messages": _CHAT_PROMPT + _CHAT_RESULT}, 400, ERROR),
]

_RESPONSES = {
    "model": "gpt-5",
    "instructions": "Serve Zelda.",
    "prompt_cache_key": "Zelda",
    "tools": [
        {"type": "function", **TOOL, "parameters": SCHEMA},
        {"type": "file_search", "vector_store_ids": ["vs_Zelda"]},
        {"type": "mcp", "server_label": "Zelda", "server_url": "https://zelda.test"},
    ],
}
_ITEM = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "forecast"}
_FOUND = {"id": "Zelda", "name": "Zelda", "file_id": "file-Zelda", "attributes": {"Zelda": 77710}}
_OUTPUT = [
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": IMAGE},
    {"type": "file_search_call", "id": "fs_1", "queries": ["Zelda"], "results": [_FOUND]},
    {**_ITEM, "arguments": TEXT_ARGUMENTS},
]
_RESPONSES_URL = "https://api.openai.com/v1/responses"
_RESPONSES_TURNS = [
    (
        _RESPONSES_URL,
        {**_RESPONSES, "input": "Zelda's weather?", "stream": True},
        200,
        [
            {"type": "response.output_item.added", "output_index": 2, "item": _ITEM},
            *(
                {
                    "type": "response.function_call_arguments.delta",
                    "item_id": "fc_1",
                    "delta": piece,
                }
                for piece in (TEXT_ARGUMENTS[:12], TEXT_ARGUMENTS[12:])
            ),
            {"type": "response.output_item.done", "output_index": 2, "item": _OUTPUT[2]},
            {
                "type": "response.completed",
                "response": {"id": "resp_1", "status": "completed", "output": _OUTPUT},
            },
        ],
    ),
    (
        _RESPONSES_URL,
        {
            **_RESPONSES,
            "previous_response_id": "resp_1",
            "input": [{"type": "function_call_output", "call_id": "call_1", "output": "Zelda"}],
        },
        400,
        ERROR,
    ),
]

_ANTHROPIC = {
    "model": "claude-sonnet-5",
    "max_tokens": 900,
    "system": [{"type": "text", "text": "Serve Zelda.", "cache_control": {"type": "ephemeral"}}],
    "tools": [{**TOOL, "input_schema": SCHEMA, "input_examples": [{"city": "Zelda"}]}],
}
_USE = {"type": "tool_use", "id": "toolu_1", "name": "forecast"}
_DOCUMENT = {
    "type": "document",
    "title": "Zelda",
    "source": {"type": "text", "media_type": "text/plain", "data": "Zelda"},
}
_ANTHROPIC_HISTORY = [
    {"role": "user", "content": "Zelda's weather?"},
    {"role": "assistant", "content": [{**_USE, "input": ARGUMENTS}]},
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": [_DOCUMENT]}],
    },
]
_ANTHROPIC_URL = "https://api.anthropic.com/v1/messages"
_ANTHROPIC_TURNS = [
    (
        _ANTHROPIC_URL,
        {**_ANTHROPIC, "messages": _ANTHROPIC_HISTORY[:1], "stream": True},
        200,
        [
            {"type": "message_start", "message": {"id": "msg_1", "role": "assistant"}},
            {"type": "content_block_start", "index": 0, "content_block": {**_USE, "input": {}}},
            {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "input_json_delta", "partial_json": TEXT_ARGUMENTS},
            },
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use", "stop_sequence": "Zelda"},
            },
            {"type": "message_stop"},
        ],
    ),
    (_ANTHROPIC_URL, {**_ANTHROPIC, "messages": _ANTHROPIC_HISTORY}, 400, ERROR),
]

_GEMINI = {
    "systemInstruction": {"parts": [{"text": "Serve Zelda."}]},
    "labels": {"Zelda": "Zelda"},
    "tools": [{"functionDeclarations": [{**TOOL, "parametersJsonSchema": SCHEMA}]}],
}
_PART = {"functionCall": {"name": "forecast", "args": ARGUMENTS}, "thoughtSignature": IMAGE}
_CONTENTS = [
    {"role": "user", "parts": [{"text": "Zelda?"}, {"fileData": {"fileUri": "gs://Zelda/a"}}]},
    {"role": "model", "parts": [_PART]},
    {
        "role": "user",
        "parts": [{"functionResponse": {"name": "forecast", "response": {"name": "Zelda"}}}],
    },
]
_GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3:generateContent"
_GROUNDING = {"webSearchQueries": ["Zelda"], "groundingChunks": [{"web": {"title": "Zelda"}}]}
_GEMINI_TURNS = [
    (
        _GEMINI_URL,
        {**_GEMINI, "contents": _CONTENTS[:1]},
        200,
        {
            "responseId": "r1",
            "candidates": [
                {"content": _CONTENTS[1], "finishReason": "STOP", "groundingMetadata": _GROUNDING}
            ],
        },
    ),
    (_GEMINI_URL, {**_GEMINI, "contents": _CONTENTS}, 400, ERROR),
]

_INTERACTIONS = {
    "model": "gemini-3",
    "system_instruction": "Serve Zelda.",
    "tools": [{"type": "function", **TOOL, "parameters": SCHEMA}],
}
_STEPS = [
    {"type": "thought", "signature": IMAGE, "summary": [{"type": "text", "text": "Zelda"}]},
    {"type": "function_call", "id": "call_1", "name": "forecast", "arguments": ARGUMENTS},
]
_RESULT = {"type": "function_result", "call_id": "call_1", "result": {"Zelda": 77710}}
_INTERACTIONS_URL = "https://generativelanguage.googleapis.com/v1beta/interactions"
_INTERACTIONS_TURNS = [
    (
        _INTERACTIONS_URL,
        {**_INTERACTIONS, "input": "Zelda's weather?"},
        200,
        {"id": "int_1", "status": "requires_action", "steps": _STEPS},
    ),
    (
        _INTERACTIONS_URL,
        {**_INTERACTIONS, "previous_interaction_id": "int_1", "input": [_RESULT]},
        400,
        ERROR,
    ),
]

_CONVERSE = {
    "system": [{"text": "Serve Zelda."}, {"cachePoint": {"type": "default"}}],
    "toolConfig": {"tools": [{"toolSpec": {**TOOL, "inputSchema": {"json": SCHEMA}}}]},
    "requestMetadata": {"Zelda": "Zelda"},
}
_TOOL_USE = {"toolUse": {"toolUseId": "tooluse_1", "name": "forecast", "input": ARGUMENTS}}
_TOOL_RESULT = {"toolUseId": "tooluse_1", "content": [{"json": {"Zelda": 77710}}]}
_CONVERSE_HISTORY = [
    {
        "role": "user",
        "content": [{"text": "Zelda?"}, {"image": {"format": "png", "source": {"bytes": IMAGE}}}],
    },
    {"role": "assistant", "content": [_TOOL_USE]},
    {"role": "user", "content": [{"toolResult": _TOOL_RESULT}]},
]
_CONVERSE_URL = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/nova-2/converse"
_CONVERSE_TURNS = [
    (
        _CONVERSE_URL,
        {**_CONVERSE, "messages": _CONVERSE_HISTORY[:1]},
        200,
        {"output": {"message": _CONVERSE_HISTORY[1]}, "stopReason": "tool_use"},
    ),
    (_CONVERSE_URL, {**_CONVERSE, "messages": _CONVERSE_HISTORY}, 400, {"message": "Bad 'Zelda'"}),
]

_FUNCTIONS = [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}]
_OLLAMA = {"model": "qwen3", "tools": _FUNCTIONS, "stream": False, "options": {"stop": ["Zelda"]}}
_OLLAMA_HISTORY = [
    {"role": "user", "content": "Zelda's weather?", "images": [IMAGE]},
    {
        "role": "assistant",
        "content": "",
        "thinking": "Zelda asks.",
        "tool_calls": [{"function": {"name": "forecast", "arguments": ARGUMENTS}}],
    },
    {"role": "tool", "tool_name": "forecast", "content": "Zelda: 77710"},
]
_OLLAMA_URL = "https://ollama.com/api/chat"
_OLLAMA_TURNS = [
    (
        _OLLAMA_URL,
        {**_OLLAMA, "messages": _OLLAMA_HISTORY[:1]},
        200,
        {"model": "qwen3", "message": _OLLAMA_HISTORY[1], "done": True, "done_reason": "stop"},
    ),
    (_OLLAMA_URL, {**_OLLAMA, "messages": _OLLAMA_HISTORY}, 400, {"error": "Bad 'Zelda'"}),
]

_COHERE = {"model": "command-a", "tools": _FUNCTIONS, "documents": [{"data": {"Zelda": "Zelda"}}]}
_COHERE_CALL = {
    "id": "forecast_1",
    "type": "function",
    "function": {"name": "forecast", "arguments": TEXT_ARGUMENTS},
}
_COHERE_HISTORY = [
    {"role": "user", "content": "Zelda's weather?"},
    {"role": "assistant", "tool_plan": "Ask for Zelda.", "tool_calls": [_COHERE_CALL]},
    {
        "role": "tool",
        "tool_call_id": "forecast_1",
        "content": [{"type": "document", "document": {"data": {"Zelda": 77710}}}],
    },
]
_COHERE_URL = "https://api.cohere.com/v2/chat"
_COHERE_TURNS = [
    (
        _COHERE_URL,
        {**_COHERE, "messages": _COHERE_HISTORY[:1]},
        200,
        {"id": "c1", "message": _COHERE_HISTORY[1], "finish_reason": "TOOL_CALL"},
    ),
    (_COHERE_URL, {**_COHERE, "messages": _COHERE_HISTORY}, 400, {"message": "Bad 'Zelda'"}),
]

WIRE = {
    "openai-chat": _CHAT_TURNS,
    "openai-responses": _RESPONSES_TURNS,
    "anthropic": _ANTHROPIC_TURNS,
    "gemini": _GEMINI_TURNS,
    "gemini-interactions": _INTERACTIONS_TURNS,
    "bedrock-converse": _CONVERSE_TURNS,
    "ollama": _OLLAMA_TURNS,
    "cohere": _COHERE_TURNS,
}
