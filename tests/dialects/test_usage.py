"""Usage as providers report it. Counts: input, cache reads, output, cache writes, reasoning."""

import json

import pytest

from inspector.dialects import DIALECTS
from inspector.dialects.replies import read_reply
from inspector.model.canonical import Reply, Usage

CLAUDE = '"input_tokens":10,"cache_read_input_tokens":60,'
CLAUDE += '"cache_creation_input_tokens":30,"output_tokens":9'
CASES = {
    "OpenAI Chat": (
        "openai-chat",
        '{"usage":{"prompt_tokens":100,"completion_tokens":9,"total_tokens":109,'
        '"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},'
        '"completion_tokens_details":{"reasoning_tokens":4}}}',
        (100, 60, 9, 30, 4),
    ),
    "DeepSeek": (
        "openai-chat",
        '{"usage":{"prompt_tokens":100,"completion_tokens":9,"prompt_cache_hit_tokens":60}}',
        (100, 60, 9, 0, 0),
    ),
    "xAI counts reasoning apart": (
        "openai-chat",
        '{"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":109,'
        '"completion_tokens_details":{"reasoning_tokens":4}}}',
        (100, 0, 9, 0, 4),
    ),
    "a Groq stream": (
        "openai-chat",
        'data: {"id":"a","choices":[]}\n\n'
        'data: {"id":"a","choices":[],"x_groq":'
        '{"usage":{"prompt_tokens":100,"completion_tokens":9}}}\n\n',
        (100, 0, 9, 0, 0),
    ),
    "Responses": (
        "openai-responses",
        '{"usage":{"input_tokens":100,"output_tokens":9,"input_tokens_details":'
        '{"cached_tokens":60,"cache_write_tokens":30},"output_tokens_details":{"reasoning_tokens":4}}}',
        (100, 60, 9, 30, 4),
    ),
    "Anthropic": (
        "anthropic",
        '{"usage":{' + CLAUDE + ',"output_tokens_details":{"thinking_tokens":4}}}',
        (100, 60, 9, 30, 4),
    ),
    "Anthropic, after compaction": (
        "anthropic",
        '{"usage":{' + CLAUDE + ',"iterations":[{"type":"compaction","input_tokens":900,'
        '"output_tokens":50},{"type":"message",' + CLAUDE + "}]}}",
        (1000, 60, 59, 30, 0),
    ),
    "Gemini": (
        "gemini",
        '{"usageMetadata":{"promptTokenCount":80,"toolUsePromptTokenCount":20,'
        '"cachedContentTokenCount":60,"candidatesTokenCount":5,"thoughtsTokenCount":4}}',
        (100, 60, 9, 0, 4),
    ),
    "Interactions": (
        "gemini-interactions",
        '{"usage":{"total_input_tokens":100,"total_cached_tokens":60,"total_output_tokens":5,'
        '"total_thought_tokens":4}}',
        (100, 60, 9, 0, 4),
    ),
    "Converse": (
        "bedrock-converse",
        '{"usage":{"inputTokens":10,"cacheReadInputTokens":60,"cacheWriteInputTokens":30,'
        '"outputTokens":9}}',
        (100, 60, 9, 30, 0),
    ),
    "Ollama": ("ollama", '{"done":true,"prompt_eval_count":100,"eval_count":9}', (100, 0, 9, 0, 0)),
    "Cohere": (
        "cohere",
        '{"usage":{"billed_units":{"input_tokens":7,"output_tokens":3},"cached_tokens":60,'
        '"tokens":{"input_tokens":100.0,"output_tokens":9,"reasoning_tokens":4}}}',
        (100, 60, 9, 0, 4),
    ),
}


@pytest.mark.parametrize(("dialect", "body", "counts"), CASES.values(), ids=CASES)
def test_every_provider_is_counted_alike(dialect, body, counts):
    assert read_reply(DIALECTS[dialect], 200, body.encode())[0].usage.counts == counts


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_translation_keeps_the_totals(dialect):
    body = dialect.write_reply(Reply(stop="end", usage=Usage(100, 60, 9, 30, 4)))
    usage = read_reply(dialect, 200, json.dumps(body).encode())[0].usage
    assert (usage.input, usage.output) == (100, 9)
