"""What is known of the clients that call the providers."""

import re

from inspector.model.patterns import lazy_pattern

KNOWN_CLIENT = lazy_pattern(
    r"(?<![\w/-])(?:(?:Async)?(?:Azure)?(?:OpenAI|Anthropic(?:Vertex|Bedrock)?)"
    r"/(?:Python|JS|Go|Java|Ruby) "
    r"|(?:google-genai-sdk|claude-cli|codex_(?:cli_rs|exec)|GeminiCLI(?:-tui)?|"
    r"opencode|pydantic-ai|litellm|Boto3|Botocore|ollama-python|cohere"
    r"|ai|ai-sdk/(?:openai|anthropic|google)|curl|python-httpx|python-requests)/)"
    r"\d{1,4}(?:\.\d{1,4}){1,2}(?!\d)"
)
"""A name and version in `user-agent` that tell nothing of the user."""

MODEL_VARIABLE = lazy_pattern(
    r"OPENAI|OPENROUTER|ANTHROPIC|CLAUDE|GEMINI|VERTEX|LLM|LLAMA|MODEL|INFERENCE|GROQ|DEEPSEEK"
    r"|MISTRAL|BEDROCK|COHERE|^CO_API|TOGETHER|MOONSHOT|DASHSCOPE|(^|_)X?AI_",
    re.IGNORECASE,
)
"""In the name of a variable that may hold a model's address."""
