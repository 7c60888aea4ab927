"""What single services and models refuse, beyond their dialect. Each entry names its evidence."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

Scope: TypeAlias = Literal["request", "message", "tool", "schema"]


class Demand(NamedTuple):
    providers: str
    """Their names, with spaces between. Empty for any host."""
    scope: Scope
    refused: Mapping[str, str]
    """Pointers, each with an expression for the whole of its value as JSON, or "" if it has none.

    A node is refused if all fit, and the first is blamed. One step may be `*`. From a message,
    `before:`, `reply:` and `request:` lead into the message before it, the reply that it repeats,
    and the request's settings.
    """
    message: str
    fix: str
    evidence: str
    signature: str = ""
    """A phrase of the provider's error."""
    dialects: str = "openai-chat"
    models: str = ""
    url: str = ""
    is_doubtful: bool = False
    """It has been seen both refused and accepted, and so is only a suspect in a refused request."""


_SET, _UNSET = r"(?!null$).+", "|null"
_FORCED = r'"(required|any)"|\{.*"(function|tool|any)".*'
_SOME = r"\[.+\]"
_NOT_DISABLED = r'(?!"disabled").*'
_JSON_MODE = '"json_(object|schema)"'
_CHAT_AND_RESPONSES = "openai-chat openai-responses"
_AUTO_OR_NO_THINKING = 'Use the choice "auto", or turn thinking off.'
_AS_IT_CAME = "Resend the assistant's message with that field as it came."

_SETTINGS = (
    Demand(
        "anthropic bedrock vertex",
        "request",
        {"/thinking/budget_tokens": r"\d{1,3}|10[01]\d|102[0-3]", "/thinking/type": '"enabled"'},
        "the thinking budget is under 1,024 tokens",
        "Raise it, and keep `max_tokens` above it.",
        "themaximalist/llm.js#30",
        "greater than or equal to 1024",
        dialects="anthropic",
    ),
    Demand(
        "anthropic bedrock vertex",
        "request",
        {"/temperature": r"0(\.\d+)?", "/thinking/type": '"(enabled|adaptive)"'},
        "Claude takes no temperature but 1 while it thinks",
        "Leave the temperature out.",
        "home-assistant/core#139662",
        "may only be set to 1",
        dialects="anthropic",
        is_doubtful=True,
    ),
    Demand(
        "deepseek",
        "request",
        {"/tool_choice": _FORCED, "/thinking/type": _NOT_DISABLED},
        "DeepSeek cannot force a call while it thinks, which it does by default",
        _AUTO_OR_NO_THINKING,
        "BerriAI/litellm#37470",
        "does not support this tool_choice",
        dialects="openai-chat anthropic",
        models="reasoner|v[4-9]",
    ),
    Demand(
        "qwen",
        "request",
        {"/tool_choice": _FORCED, "/enable_thinking": "true"},
        "Qwen cannot force a call while it thinks",
        _AUTO_OR_NO_THINKING,
        "DashScope's error message",
        "in thinking mode",
    ),
    Demand(
        "groq",
        "request",
        {"/response_format": r"\{.*" + _JSON_MODE + ".*", "/tools": _SOME},
        "Groq takes no JSON output format together with tools",
        "Leave the format out until the calls are done, or ask for the answer as a call.",
        "vercel/ai#16540",
        "cannot be combined with tool",
    ),
    *(
        Demand(
            "gemini vertex",
            "request",
            {at: '"application/json"', "/tools": ".*function_?[dD]eclarations.*"},
            "before Gemini 3, JSON output cannot be combined with functions",
            "Leave the MIME type and its schema out until the calls are done, or use Gemini 3.",
            "symfony/ai#803",
            "with a response mime type",
            dialects="gemini",
            models=r"gemini-[12]\.",
        )
        for at in ("/generationConfig/responseMimeType", "/generation_config/response_mime_type")
    ),
    Demand(
        "vertex",
        "request",
        {"/tools/1": _SET},
        "older models on Vertex take one entry in `tools`",
        "Put all the functions in one entry, and no built-in tool beside it.",
        "spring-projects/spring-ai#651",
        "Multiple tools are supported only",
        dialects="gemini",
        models=r"gemini-[12]\.",
        is_doubtful=True,
    ),
    *(
        Demand(
            "gemini vertex",
            "request",
            {at: ".*function_?[cC]alling.*", "/tools": "(?!.*function_?[dD]eclarations).+"},
            "function calling is configured, but only built-in tools are declared",
            "Leave the function calling config out.",
            "Chevey339/kelivo#317",
            "without function_declarations",
            dialects="gemini",
            is_doubtful=True,
        )
        for at in ("/toolConfig", "/tool_config")
    ),
    Demand(
        "cerebras",
        "request",
        {"/tool_choice": _FORCED},
        "some of Cerebras's models cannot be forced to call a tool",
        'Use the choice "auto".',
        "Cerebras's error message",
        "Unsupported tool_choice",
        is_doubtful=True,
    ),
    Demand(
        "azure",
        "request",
        {"/tools": _SOME},
        "this `api-version` is older than `tools`",
        "Use 2024-02-01 or later.",
        "run-llama/llama_index#9062",
        "Unrecognized request argument",
        url=r"api-version=(2022|2023-(0\d|10))",
    ),
)

_MESSAGES = (
    # Chat templates, which vLLM, llama.cpp, Together and other hosts of open models apply.
    Demand(
        "",
        "message",
        {"/role": '"(system|developer)"', "before:/role": _SET},
        "the chat template of Qwen 3.5 and later takes a system message only at the start",
        "Join it to the first system message, or send it as the user's.",
        "vllm-project/vllm#41114",
        "must be at the beginnin",
        models=r"qwen-?3\.[5-9]",
        is_doubtful=True,
    ),
    Demand(
        "",
        "message",
        {"/role": '"user"', "before:/role": '"(user|tool)"'},
        "this model's chat template wants an assistant message before each further prompt",
        "Join the user's messages, or put an assistant message between.",
        "vllm-project/vllm#6862; charmbracelet/crush#279",
        "roles must alternate",
        models="gemma|(mi[sx]|mini?s|devs|magis)tral",
        is_doubtful=True,
    ),
    Demand(
        "bedrock",
        "message",
        {"/role": '"assistant"', "before:/role": ""},
        "Converse refuses a history that does not open with the user",
        "Keep a user message at the start when you trim the history.",
        "langgenius/dify#12340",
        "must start with a user message",
        dialects="bedrock-converse",
        is_doubtful=True,
    ),
    Demand(
        "deepseek moonshot",
        "message",
        {
            "/reasoning_content": _UNSET,
            "/tool_calls": _SOME,
            "request:/thinking/type": _NOT_DISABLED,
            "reply:/reasoning_content": '".+"',
        },
        "the `reasoning_content` that came with these calls is not resent",
        _AS_IT_CAME,
        "NousResearch/hermes-agent#15353; charmbracelet/crush#2696",
        "reasoning_content",
    ),
    Demand(
        "openrouter",
        "message",
        {
            "/reasoning_details": _UNSET,
            "/tool_calls": _SOME,
            "reply:/reasoning_details": ".*encr.*",
        },
        "the `reasoning_details` that hold the signature of these calls are not resent",
        _AS_IT_CAME,
        "home-assistant/core#159812",
        "reasoning details",
        models=r"gemini-([3-9]|[1-9]\d)",
        is_doubtful=True,
    ),
    Demand(
        "groq",
        "message",
        {"/reasoning_content": ".+"},
        "Groq refuses the field `reasoning_content`",
        "Leave it out of the history that goes to Groq.",
        "janhq/jan#8136",
        "is unsupported",
    ),
    Demand(
        "groq",
        "message",
        {"/content": r"\[.*", "/role": '"(assistant|system|tool)"'},
        "some of Groq's models take a list of parts only from the user",
        "Send this content as a string.",
        "tidyverse/ellmer#162",
        "must be a string",
        is_doubtful=True,
    ),
    *(
        Demand(
            "vertex",
            "message",
            {f"/parts/*/{part}/id": _SET},
            "some versions of Vertex refuse an `id` on a call or a response",
            "Leave the ids out on Vertex.",
            "vercel/ai#15891",
            'Unknown name "id"',
            dialects="gemini",
            is_doubtful=True,
        )
        for part in ("functionCall", "functionResponse")
    ),
    Demand(
        "deepseek",
        "message",
        {"/content": r"\[.*", "/role": '"(assistant|tool)"'},
        "DeepSeek has refused a list of parts here",
        "Send this content as a string.",
        "MoonshotAI/kosong#29",
        "expected a string",
        is_doubtful=True,
    ),
    Demand(
        "deepseek",
        "message",
        {"/role": '"assistant"', "before:/type": '"function_call"'},
        "DeepSeek refuses a message between a call and its output",
        "Put the message before the calls, or after their outputs.",
        "DeepSeek's error message",
        dialects="openai-responses",
        is_doubtful=True,
    ),
    Demand(
        "openai azure",
        "message",
        {"/id": _UNSET, "/role": '"assistant"', "before:/type": '"reasoning"'},
        "this message follows a reasoning item, but lacks the id that it came with",
        "Resend the message with its `id`, or leave the reasoning item out too.",
        "OpenAI's error message",
        "without its required following item",
        dialects="openai-responses",
        is_doubtful=True,
    ),
    Demand(
        "glm",
        "message",
        {"/role": '"assistant"', "before:/role": '|"system"'},
        "GLM refuses a history that does not open with the user",
        "Keep a user message at the start when you trim the history.",
        "MetaGLM/zhipuai-sdk-python-v4#14",
        is_doubtful=True,
    ),
    Demand(
        "mistral",
        "message",
        {"/role": '"user"', "before:/role": '"tool"'},
        "Mistral refuses a user message directly after a result",
        "Put an assistant message between the two.",
        "datapizza-labs/datapizza-ai#98",
        "Unexpected role",
        is_doubtful=True,
    ),
    Demand(
        "mistral",
        "message",
        {"/tool_calls/*/id": '(?!"[a-zA-Z0-9]{9}").+', "reply:/role": ""},
        "Mistral wants a call's id to be nine letters or digits",
        "Rewrite the id the same way in the call and in its result.",
        "nearai/ironclaw#1241",
        "with a length of 9",
        is_doubtful=True,
    ),
    Demand(
        "openai azure",
        "message",
        {"/status": "null", "/type": '"reasoning"'},
        "a reasoning item may not have `status: null`",
        "Leave out null fields when you dump the SDK's objects (`exclude_none`).",
        "BerriAI/litellm#13420",
        "Unknown parameter",
        dialects="openai-responses",
    ),
)

_TOOLS = (
    *(
        Demand(
            "openai azure",
            "tool",
            {at: r'(?!.*"properties")\{.*"type":"object".*'},
            "this object schema has no `properties`",
            'Add "properties": {}.',
            "janhq/jan#7017",
            "object schema missing properties",
            dialects=_CHAT_AND_RESPONSES,
            is_doubtful=True,
        )
        for at in ("/function/parameters", "/parameters")
    ),
    Demand(
        "",
        "schema",
        {"/enum": r'\[".*', "/type": '"(null|integer|number|boolean|array|object)"'},
        "these values are not of the schema's own type",
        "Keep the enum to the branch that is a string.",
        "can1357/oh-my-pi#2652",
        dialects=_CHAT_AND_RESPONSES,
        is_doubtful=True,
    ),
    Demand(
        "xai",
        "tool",
        {"/function/name": '"tool_search"'},
        "xAI keeps the name `tool_search` for a tool of its own",
        "Rename the function.",
        "NousResearch/hermes-agent#95003",
        "is reserved",
    ),
    Demand(
        "xai",
        "tool",
        {"/name": '"tool_search"', "/type": '"function"'},
        "xAI keeps the name `tool_search` for a tool of its own",
        "Rename the function.",
        "NousResearch/hermes-agent#95003",
        "is reserved",
        dialects="openai-responses",
    ),
    Demand(
        "moonshot",
        "schema",
        {"/$ref": r'(?!"#/\$defs/)".*'},
        "Moonshot takes only references that begin with `#/$defs/`",
        "Move the definitions to `$defs`, or inline them.",
        "NousResearch/hermes-agent#14804",
        "moonshot flavored",
    ),
    Demand(
        "moonshot",
        "schema",
        {"/description": _SET, "/$ref": _SET},
        "Moonshot refuses a keyword beside `$ref` that its target has too",
        "Inline the definition, or keep only `$ref` here.",
        "MoonshotAI/kimi-cli#1903",
        "after $ref expansion",
        is_doubtful=True,
    ),
    Demand(
        "minimax",
        "tool",
        {"/function/parameters": r"|null|\{\}"},
        "MiniMax refuses a function with no `parameters`",
        'Declare {"type": "object", "properties": {}}.',
        "QwenLM/qwen-code#11905",
        "parameters is empty",
        is_doubtful=True,
    ),
    Demand(
        "vertex",
        "schema",
        {"/default": ".+", "/anyOf": _SOME},
        "Vertex has refused `default` beside `anyOf`",
        "Move the default into the description.",
        "google-gemini/gemini-cli#1330",
        "alongside any_of",
        dialects="gemini",
        is_doubtful=True,
    ),
)

DEMANDS = (*_SETTINGS, *_MESSAGES, *_TOOLS)
