"""boto3, AnthropicBedrock, ollama, cohere and Anthropic's tool runner, recorded and replayed."""

import sys

import pytest

from inspector import api
from inspector.model.errors import InspectorError
from inspector.proxy.signing import signed_again
from tests.support import other_clients
from tests.support.other_wire import AWS_KEYS, behave, has_valid_signature
from tests.support.provider import Seen
from tests.support.running import inspector

DIALECTS = {
    "boto3": "bedrock-converse",
    "anthropic_bedrock": "anthropic",
    "tool_runner": "anthropic",
    "ollama": "ollama",
    "cohere": "cohere",
}
OUTPUT = "ran Oslo\nMild.\n"
BEDROCK = "bedrock-runtime.eu-west-1.amazonaws.com"


@pytest.fixture
def cloud(internet, tmp_path, monkeypatch):
    """The mock is every https host, and Ollama's. The user has a CA bundle of their own for AWS."""
    internet.behave = behave
    keys = {"ANTHROPIC_API_KEY": "stand-in", "CO_API_KEY": "stand-in", "OLLAMA_HOST": internet.url}
    for name, value in (
        AWS_KEYS | keys | {"AWS_CA_BUNDLE": str(tmp_path / "internet.pem")}
    ).items():
        monkeypatch.setenv(name, value)
    return internet


def client(name, mode="plain"):
    return "--", sys.executable, other_clients.__file__, name, mode


def record(path, *arguments):
    run = inspector("record", "-o", path, *arguments)
    assert (run.returncode, run.stdout) == (0, OUTPUT), run.stderr
    return path


@pytest.mark.parametrize("mode", ["plain", "stream"])
@pytest.mark.parametrize("name", DIALECTS)
def test_a_loop_is_recorded_checked_and_replayed(cloud, tmp_path, name, mode):
    path = record(tmp_path / "s", *client(name, mode))
    session = api.load(path)
    assert api.check(session) == []
    assert [(t.dialect.name, t.reply.streamed, t.conversation) for t in session.turns] == [
        (DIALECTS[name], mode == "stream", 1)
    ] * 2
    [(call, answer)] = session.turns[0].answers.items()
    assert (call.arguments, answer.result.text) == ({"city": "Oslo"}, "mild")
    assert (session.turns[1].reply.text, session.turns[1].reply.usage.input) == ("Mild.", 9)
    (trace := tmp_path / "t").write_text(api.export(session))
    kept = repr([(e.request_headers, e.response_headers, e.url) for e in session.exchanges])
    assert not any(key in kept + trace.read_text() for key in list(AWS_KEYS.values())[:3])
    cloud.seen.clear()
    other_mode = "plain" if mode == "stream" else "stream"
    for file, asked in ((path, mode), (trace, other_mode)):
        run = inspector("replay", file, *client(name, asked))
        assert (run.returncode, run.stdout, cloud.seen) == (0, OUTPUT, []), run.stderr


def test_a_signature_survives_another_upstream_and_a_replay_needs_no_credentials(
    cloud, tmp_path, monkeypatch
):
    path = record(tmp_path / "s", "--upstream", cloud.url, *client("boto3"))
    assert [seen.headers["host"] for seen in cloud.seen] == [BEDROCK] * 2
    for name in list(AWS_KEYS)[:3]:
        monkeypatch.delenv(name)
    assert inspector("replay", path, *client("boto3")).stdout == OUTPUT


def test_credentials_that_aws_repeats_in_a_refusal_are_not_kept(cloud, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert inspector("record", "-o", tmp_path / "s", *client("boto3")).returncode == 1
    [turn] = api.load(tmp_path / "s").turns
    said = turn.reply.error.message
    assert turn.exchange.status == 403 and "X-Amz-Security-Token: [redacted:credential]" in said
    assert "Credential=[redacted:credential]/" in said and "Signature=[redacted:credential]" in said


@pytest.mark.parametrize("name", ["boto3", "anthropic_bedrock"])
def test_resend_signs_for_the_recorded_region(cloud, tmp_path, name):
    path = record(tmp_path / "s", *client(name, "stream"))
    cloud.seen.clear()
    run = inspector("resend", path, "--turn", "2")
    [seen] = cloud.seen
    assert (run.returncode, seen.headers["host"], has_valid_signature(seen)) == (0, BEDROCK, True)
    assert "/eu-west-1/bedrock/" in seen.headers["authorization"]


def test_an_edited_body_is_signed_again_or_the_lack_of_botocore_is_named(cloud, monkeypatch):
    scope = "A/20270101/eu-west-1/bedrock/aws4_request"
    old = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host;x-amz-date, Signature=0"
    headers = (
        ("Host", BEDROCK),
        ("X-Amz-Date", "0"),
        ("Authorization", old),
        ("Content-Length", "2"),
    )
    url = f"https://{BEDROCK}/model/a%3A0/converse"
    new = {name.lower(): value for name, value in signed_again(url, headers, b"{}")}
    assert has_valid_signature(Seen("POST", "/model/a%3A0/converse", new, b"{}"))
    assert new["content-length"] == "2"
    monkeypatch.setitem(sys.modules, "botocore.auth", None)
    with pytest.raises(InspectorError, match=r"pipx inject inspector botocore"):
        signed_again(url, headers, b"{}")


@pytest.mark.parametrize("name", ["boto3", "anthropic_bedrock"])
def test_a_replay_by_base_url_lets_no_request_reach_bedrock(cloud, tmp_path, name):
    path = record(tmp_path / "s", *client(name))
    cloud.seen.clear()
    run = inspector("replay", path, "--via", "base-url", *client(name))
    assert (run.returncode, run.stdout, cloud.seen) == (0, OUTPUT, []), run.stderr
