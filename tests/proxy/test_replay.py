import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from inspector import api
from inspector.dialects import DIALECTS
from inspector.dialects.replies import read_reply
from inspector.model.canonical import Text
from inspector.model.exchange import Failure
from inspector.proxy.messages import Breakpoints, Held, Release, ReplaySettings
from inspector.storage.writer import save_session
from tests.support.running import eventually, inspector, recording
from tests.support.traffic import exchanges, loop, save, weather_call


@pytest.fixture
def replaying(provider, tmp_path):
    def start(turns, **settings):
        return recording(
            provider.url,
            replay=ReplaySettings(save(turns, tmp_path / f"{time.time_ns()}"), **settings),
        )

    return start


def ask(recorder, turn, client=httpx):
    path = (
        DIALECTS[turn.dialect]
        .url(DIALECTS[turn.dialect].default_model, turn.stream)
        .split("/", 3)[3]
    )
    return client.post(
        f"{recorder.url}/{path}",
        content=json.dumps(turn.request, sort_keys=True, indent=1),
        timeout=20,
    )


def test_32_interleaved_conversations_replay_in_shuffled_order(replaying, provider):
    names = list(DIALECTS)
    turns = [
        turn
        for n in range(32)
        for turn in loop(
            names[n % 5],
            [[weather_call(f"{n}a")], [weather_call(f"{n}b")]],
            prompt=f"User {n}",
            stream=n % 2 == 1,
        )
    ]
    pairs = list(zip(turns, exchanges(turns), strict=True))
    random.Random(3).shuffle(pairs)
    with replaying(turns) as recorder, ThreadPoolExecutor(8) as pool, httpx.Client() as client:
        replies = list(pool.map(lambda pair: ask(recorder, pair[0], client).content, pairs))
    assert replies == [exchange.response for _, exchange in pairs]
    assert provider.seen == []


def test_equal_requests_get_their_replies_in_order_errors_included(replaying):
    turn, failed = loop("anthropic")[0], loop("anthropic")[0]
    failed.status, failed.reply = 529, DIALECTS["anthropic"].write_error(529, "Overloaded")
    with replaying([failed, turn]) as recorder:
        assert [ask(recorder, turn).status_code for _ in range(3)] == [529, 200, 200]


def test_a_cut_stream_is_cut_again(provider, tmp_path):
    [turn, *_] = loop("anthropic", stream=True)
    [exchange] = exchanges([turn])
    exchange.received, exchange.failure = (
        exchange.response[:400],
        Failure("upstream-closed", "reset"),
    )
    with recording(
        provider.url, replay=ReplaySettings(str(save_session([exchange], tmp_path / "s")))
    ) as recorder:
        with pytest.raises(httpx.RemoteProtocolError, match="incomplete"):
            ask(recorder, turn)
        assert recorder.session().turns[0].exchange.response == exchange.response


def test_the_recorded_pace_is_never_outrun(replaying):
    turns = loop("anthropic", stream=True)
    with replaying(turns, paced=True) as recorder:
        ask(recorder, turns[0])
        replayed = recorder.session().turns[0].exchange.timed_chunks()
    recorded = exchanges(turns)[0].timed_chunks()
    assert [data for _, data in replayed] == [data for _, data in recorded]
    assert all(now >= then - 0.002 for (now, _), (then, _) in zip(replayed, recorded, strict=True))


def test_a_date_is_tolerated_and_reported_but_other_words_are_not(replaying):
    def turn(system):
        return loop("openai-chat", system=(Text(system),))[0]

    with replaying([turn("Today is Friday, January 1, 2027 at 09:30.")]) as recorder:
        assert (
            ask(recorder, turn("Today is Saturday, January 2, 2027 at 17:05.")).status_code == 200
        )
        assert "it differs in dates" in eventually(recorder.texts)[0]
        assert (
            ask(recorder, turn("Tomorrow is Friday, January 1, 2027 at 09:30.")).status_code == 400
        )


def test_a_changed_result_gets_an_error_with_a_diff_unless_tolerated(replaying, provider):
    turns, changed = loop("anthropic"), loop("anthropic")[1]
    changed.history[2]["content"][0]["content"] = "Stormy"
    with replaying(turns) as recorder:
        response = ask(recorder, changed)
    assert (response.status_code, response.headers["x-should-retry"], provider.seen) == (
        400,
        "false",
        [],
    )
    message = response.json()["error"]["message"]
    assert (
        "the nearest is turn 2" in message
        and '→ "Stormy"' in message
        and "--tolerate results" in message
    )
    with replaying(turns, tolerate=("results",)) as recorder:
        assert ask(recorder, changed).json() == turns[1].reply


@pytest.mark.parametrize(
    "change",
    [
        ("Weather?", "Traffic?"),
        ("City a", "City z"),
        ('"tool_use_id": "call_a', '"tool_use_id": "call_z'),
        ("The forecast.", "Other."),
    ],
)
def test_a_request_that_means_something_else_never_gets_a_reply(replaying, change):
    turns, other = loop("anthropic"), loop("anthropic")[1]
    other.request = json.loads(json.dumps(other.request).replace(*change))
    with replaying(turns) as recorder:
        assert ask(recorder, other).status_code == 400


def test_going_live_after_a_turn_records_a_whole_new_session(replaying, provider):
    turns = loop("anthropic")
    with replaying(turns, live=True, until=1) as recorder:
        assert ask(recorder, turns[0]).json() == turns[0].reply
        assert ask(recorder, turns[1]).json()["id"] == "resp_1"
        assert (len(recorder.session().turns), len(provider.seen)) == (2, 1)


def test_headless_a_mismatch_fails_the_run_and_a_trace_serves_too(provider, tmp_path):
    trace = api.export(save(loop("anthropic"), tmp_path / "s"))
    script = (
        "import httpx,os; httpx.post(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', "
        "json={'messages': []})"
    )
    run = inspector(
        "replay",
        "-",
        "--upstream",
        provider.url,
        "--",
        sys.executable,
        "-c",
        script,
        stdin=trace.encode(),
    )
    assert (run.returncode, provider.seen) == (1, [])
    assert "replayed 0 of 3 recorded turns for 1 request; 1 had no match" in run.stderr


def held(recorder):
    return eventually(lambda: next((r for r in recorder.reports() if isinstance(r, Held)), None))


def test_a_request_is_held_on_an_error_and_sent_as_edited(provider):
    turn = loop("anthropic")[1]
    turn.history[2]["content"][0]["tool_use_id"] = "call_wrong"
    with recording(provider.url, breakpoints=("error",)) as recorder, ThreadPoolExecutor() as pool:
        asking = pool.submit(ask, recorder, turn)
        request = held(recorder)
        assert (request.side, provider.seen) == ("request", [])
        recorder.send(
            Release(request.id, "continue", request.body.replace("call_wrong", "call_a_0123456789"))
        )
        recorder.send(Release(held(recorder).id, "continue"))
        assert asking.result().json()["id"] == "resp_1"
        [saved] = recorder.session().turns
    assert b"call_wrong" not in provider.seen[0].body
    assert bytes(saved.exchange.request) == provider.seen[0].body
    assert b"call_wrong" in saved.exchange.edits[0].original


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_streamed_reply_is_held_on_a_tool_and_edited(provider, dialect):
    turn = loop(dialect, stream=True)[0]
    with (
        recording(provider.url, breakpoints=("tool:get_weather",)) as recorder,
        ThreadPoolExecutor() as pool,
    ):
        asking = pool.submit(ask, recorder, turn)
        reply = held(recorder)
        recorder.send(Release(reply.id, "continue", reply.body.replace("Oslo", "Paris")))
        received = read_reply(DIALECTS[dialect], 200, asking.result().content)[0]
        [saved] = recorder.session().turns
    assert (received.streamed, received.complete, received.calls[0].arguments["city"]) == (
        True,
        True,
        "Paris",
    )
    assert saved.exchange.response == asking.result().content
    assert (
        read_reply(DIALECTS[dialect], 200, saved.exchange.edits[0].original)[0]
        .calls[0]
        .arguments["city"]
        == "Oslo"
    )


def test_a_held_request_can_be_failed_and_breakpoints_lifted(provider):
    turn = loop("gemini")[0]
    with recording(provider.url, breakpoints=("always",)) as recorder, ThreadPoolExecutor() as pool:
        asking = pool.submit(ask, recorder, turn)
        recorder.send(Release(held(recorder).id, "fail"))
        assert (asking.result().json()["error"]["status"], provider.seen) == (
            "INVALID_ARGUMENT",
            [],
        )
        asking = pool.submit(ask, recorder, turn)
        held(recorder)
        recorder.send(Breakpoints(()))
        assert asking.result().status_code == 200


def test_resend_translates_edits_and_compares(provider, tmp_path, monkeypatch):
    path = tmp_path / "s"
    before = (save(loop("openai-chat"), path), path.read_bytes())[1]
    (editor := tmp_path / "editor.py").write_text(
        "import sys,pathlib; p=pathlib.Path(sys.argv[1]); "
        "p.write_text(p.read_text().replace('Weather?','Rain?'))"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} {editor}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-anthropic-123")
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-openai-123")
    run = inspector(
        "resend",
        path,
        "--turn",
        1,
        "--as",
        "anthropic",
        "--edit",
        "--upstream",
        provider.url,
        "-o",
        tmp_path / "new",
    )
    [seen] = provider.seen
    assert (seen.path, seen.headers["x-api-key"], b"Rain?" in seen.body) == (
        "/v1/messages",
        "key-for-anthropic-123",
        True,
    )
    assert "openai" not in str(seen.headers)
    assert '{"city":"City a"}' in run.stdout and '{"city":"Oslo","unit":"c"}' in run.stdout
    assert path.read_bytes() == before
    assert "key-for" not in api.export(tmp_path / "new")


def test_a_url_in_a_file_is_never_trusted_with_a_key(provider, tmp_path, monkeypatch):
    turns = loop("anthropic")
    turns[0].url = provider.url + "/v1/messages"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-anthropic-123")
    run = inspector("resend", save(turns, tmp_path / "s"), "--turn", 1)
    assert (run.returncode, provider.seen) == (2, [])
    assert "a URL from a file gets no key" in run.stderr


def test_a_mended_request_does_not_get_its_old_rejection(replaying):
    mended, broken = loop("anthropic")[1], loop("anthropic")[1]
    broken.history[2]["content"].insert(0, {"type": "text", "text": ""})
    broken.status, broken.reply = 400, DIALECTS["anthropic"].write_error(400, "must be non-empty")
    with replaying([broken]) as recorder:
        assert "must be non-empty" in ask(recorder, broken).text
        assert "and this request is free of that" in ask(recorder, mended).text
    with replaying([mended]) as recorder:
        assert "this has a new fault" in ask(recorder, broken).text


def test_another_providers_turn_does_not_hide_a_change(replaying):
    changed = loop("anthropic")[0]
    changed.request["model"] = "another-model"
    with replaying([loop("openai-chat")[0], loop("anthropic")[0]]) as recorder:
        assert ask(recorder, loop("gemini")[0]).status_code == 200
        assert "model changed" in ask(recorder, changed).json()["error"]["message"]


def test_a_redacted_trace_answers_the_agent_that_still_has_the_secret(provider, tmp_path):
    turns = loop("openai-chat", prompt="Use sk-proj-Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6Jf1Gs0Ya please")
    (trace := tmp_path / "trace").write_text(api.export(save(turns, tmp_path / "s")))
    assert "Zk4Qm9" not in trace.read_text()
    with recording(provider.url, replay=ReplaySettings(str(trace))) as recorder:
        assert [ask(recorder, turn).status_code for turn in turns] == [200, 200, 200]


@pytest.mark.parametrize(
    ("recorded", "sent", "status"),
    [
        ("Why password = [redacted:password] here?", "Why password = hash_password_v2 here?", 200),
        ("Why password = [redacted:password] here?", "Why password = hash_password_v2 there?", 400),
        ("Why password = [redacted:password] here?", "Why password = a or b here?", 400),
        ("DB_PASS=Otter!42 for [redacted:custom]", "DB_PASS=Otter!42 for Acme", 200),
        ("[redacted:custom]", "Anything", 200),
    ],
)
def test_a_recording_that_other_rules_redacted_still_answers(replaying, recorded, sent, status):
    turns = loop("openai-chat", prompt=sent)
    with replaying(loop("openai-chat", prompt=recorded)) as recorder:
        assert [ask(recorder, turn).status_code for turn in turns] == [status] * 3


def test_a_run_that_asks_nothing_fails(tmp_path):
    recorded = save(loop("gemini"), tmp_path / "s")
    run = inspector("replay", recorded, "--headless", "--", sys.executable, "-c", "pass")
    assert run.returncode == 1
    assert "nothing was replayed" in run.stderr


def test_requests_with_the_recorded_bytes_and_others_share_one_conversation(replaying):
    first, second, _ = loop("openai-responses")
    second.request["input"] = second.history[-1:]
    second.request["previous_response_id"] = first.reply["id"]
    other = loop("openai-responses")[0]
    other.history[0]["content"] = "Unheard of"
    with replaying([first, second]) as recorder:
        same_bytes = bytes(exchanges([first])[0].request)
        assert httpx.post(f"{recorder.url}/v1/responses", content=same_bytes).json() == first.reply
        assert ask(recorder, second).json() == second.reply
        assert "request 3 matches no recorded turn" in ask(recorder, other).text
