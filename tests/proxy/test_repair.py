"""`record --repair`, between the official SDKs and a scripted provider that enforces the rule."""

import json
import threading

import httpx
import pytest

from inspector import api
from tests.rules import wire as w
from tests.support.running import AGENT, inspector, recording


def refuse_the_wrong_id(handler):
    if b"call_wrong" in handler.body:
        handler.answer(b'{"error": {"message": "unknown id"}}', 400)
    else:
        handler.follow_script()


def record(provider, path, *arguments):
    return inspector("record", "--upstream", provider.url, "-o", path, *arguments)


@pytest.mark.parametrize("loop", ["openai-chat", "openai-responses:stream", "anthropic:stream"])
def test_a_broken_agent_finishes_and_its_fault_still_counts(provider, tmp_path, loop):
    provider.behave, agent = refuse_the_wrong_id, ("--", *AGENT, loop + ":wrong-id")
    assert record(provider, tmp_path / "plain", *agent).returncode == 1
    run = record(provider, tmp_path / "s", "--repair", *agent)
    assert (run.returncode, json.loads(run.stdout)["answer"]) == (0, "It is mild.")
    assert 'turn 3: repaired orphan-result: give the result the id "call_three"' in run.stderr
    (trace := tmp_path / "t").write_text(api.export(tmp_path / "s"))
    last = api.load(trace).turns[-1].exchange
    assert b"call_wrong" in bytes(last.request) and b"call_three" in last.edits[0].original
    assert "orphan-result" in [finding.rule for finding in api.check(trace)]


def test_a_healthy_agents_bytes_are_not_touched(provider, tmp_path):
    agent = "--", *AGENT, "openai-chat:stream", "openai-responses", "anthropic", "gemini:stream"
    record(provider, tmp_path / "plain", *agent)
    plain = [seen.body for seen in provider.seen]
    provider.seen.clear()
    run = record(provider, tmp_path / "s", "--repair", *agent)
    assert (run.returncode, "--repair changed no request" in run.stderr) == (0, True)
    assert [seen.body for seen in provider.seen] == plain


def test_a_reply_still_streams_and_what_the_client_drops_of_it_is_restored(provider):
    has_first_event = threading.Event()
    delta = {"reasoning_content": "Hm.", "tool_calls": [w.tool_call() | {"index": 0}]}

    def stream(handler):
        handler.open_stream()
        handler.chunk(w.events({"choices": [{"index": 0, "delta": delta}]}))
        assert has_first_event.wait(20)
        handler.chunk(w.events({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}))
        handler.chunk(b"data: [DONE]\n\n")
        handler.chunk(b"")

    provider.behave = stream
    with recording(provider.url, repair=True) as recorder:
        url = recorder.url + "/v1/chat/completions"
        with httpx.stream("POST", url, json=w.chat()["request"], trust_env=False) as reply:
            for _ in reply.iter_raw():
                has_first_event.set()
        again = w.chat(w.HI, w.chat_calls(w.tool_call()), w.tool_message())["request"]
        httpx.post(url, json=again, trust_env=False)
    assert json.loads(provider.seen[1].body)["messages"][1]["reasoning_content"] == "Hm."


def test_a_signed_request_that_cannot_be_signed_again_goes_on_unchanged(provider, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "absent")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    scope = "A/20270101/eu-west-1/bedrock/aws4_request"
    headers = {"authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host"}
    body = json.dumps(w.chat(w.HI, w.tool_message())["request"]).encode()
    provider.behave = lambda handler: handler.answer(b"{}")
    with recording(provider.url, repair=True) as recorder:
        url = recorder.url + "/v1/chat/completions"
        assert httpx.post(url, content=body, headers=headers, trust_env=False).status_code == 200
    assert [seen.body for seen in provider.seen] == [body]
