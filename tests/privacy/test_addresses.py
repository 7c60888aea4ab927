import pytest

from inspector.privacy.anonymize.addresses import anonymous_headers, anonymous_url
from inspector.rules.session import Session
from tests.privacy.samples import CHAT, GEMINI, MESSAGES, exchange, user

VERTEX = "https://us-east5-aiplatform.googleapis.com/v1/projects/%s/locations/%s/publishers/google"


def test_headers_keep_the_api_and_the_sdk():
    assert anonymous_headers(
        (
            ("Content-Type", "application/json; owner=zelda"),
            ("User-Agent", "zelda/1.0 OpenAI/Python 1.2.3 curl/8.1"),
            ("anthropic-version", "2023-06-01"),
            ("anthropic-beta", "zelda-2025-01-01,tools-2024-04-04,files-api-2025-04-14,tools"),
            ("anthropic-version", "zelda"),
            ("x-date", "2023-06-01"),
        )
    ) == (
        ("content-type", "application/json"),
        ("user-agent", "OpenAI/Python 1.2.3 curl/8.1"),
        ("anthropic-version", "2023-06-01"),
        ("anthropic-beta", "tools-2024-04-04,files-api-2025-04-14"),
    )


@pytest.mark.parametrize(
    ("url", "anonymous"),
    [
        ("", ""),
        (f"{MESSAGES}?beta=true&who=zelda", f"{MESSAGES}?beta=true"),
        (f"{GEMINI}?alt=sse", f"{GEMINI}?alt=sse"),
        (
            "http://zelda.test:81/tools/chat/completions",
            "https://provider.example/v1/chat/completions",
        ),
        ("https://api.openai.com/zelda", CHAT),
        ("https://api.openai.com/v1:zelda/chat/completions", CHAT),
        (
            "https://zelda.openai.azure.com/openai/deployments/tools/chat/completions",
            "https://api.openai.com/openai/deployments/anonymous/chat/completions",
        ),
        (
            VERTEX % ("tools", "zelda") + "/models/gemini-x:generateContent",
            VERTEX % ("anonymous", "anonymous") + "/models/gemini-x:generateContent",
        ),
    ],
)
def test_a_url_keeps_a_vendors_host_and_the_apis_path(url, anonymous):
    chat = {"model": "gpt-5", "messages": [user("a")]}
    request = {"contents": [{"parts": []}]} if "google" in url else chat
    [turn] = Session.of([exchange(request, {"choices": []}, url)], check=False).turns
    assert anonymous_url(turn) == anonymous
