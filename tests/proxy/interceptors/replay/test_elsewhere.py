"""A recording, replayed by another user in another folder."""

import json

import pytest

from inspector.dialects import DIALECTS
from inspector.dialects.replies import read_reply
from inspector.model.body import Body
from inspector.model.exchange import Exchange
from inspector.proxy.interceptors import replay
from tests.proxy.interceptors.conversation import ASK, exchange, messages
from tests.proxy.interceptors.replay.test_interceptor import Replaying, content, error
from tests.rules.wire import events, exchanges, tool_use
from tests.support.agent_traffic import CLAUDE, agent_loop, delegating, sent_by

SYSTEM = "Files are in {}, on 2027-01-0{}. Settings: {}/.config"


@pytest.fixture
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "my work").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", "/Users/bob")
    return str(folder)


def loop(system="s", prompt="Go", result="ok", **arguments):
    call = tool_use("t1", "Bash", input=arguments)
    return agent_loop(
        prompt, [call, tool_use("t2", "Bash", input=arguments)], system=system, result=result
    )


def served_arguments(reply):
    return read_reply(DIALECTS["anthropic"], reply.status, content(reply))[0].calls[0].arguments


def verdict(replaying):
    replaying.replay.sum_up()
    return [text for kind, text in replaying.notices() if kind in ("mismatch", "summary")]


@pytest.mark.parametrize(
    ("folder", "home"),
    [("/srv/app", "/srv/users/ann"), ("/home/[redacted:user]/shop", "/home/[redacted:user]")],
)
def test_folders_are_mapped_in_requests_and_in_the_calls_served(here, folder, home):
    def run(folder, home, day):
        arguments = {"a": f"cat {folder}/x {folder}2", "b": [f"{home}/.rc"]}
        return loop(SYSTEM.format(folder, day, home), result=folder, **arguments)

    replaying = Replaying(*exchanges(*run(folder, home, 1)))
    first = replaying.ask(run(here, "/Users/bob", 2)[0]["request"])
    sibling = f"{folder}2".replace(home, "/Users/bob")
    mapped = {"a": f"cat {here}/x {sibling}", "b": ["/Users/bob/.rc"]}
    assert served_arguments(first) == mapped
    for turn in loop(SYSTEM.format(here, 2, "/Users/bob"), result=here, **mapped)[1:]:
        assert replaying.ask(turn["request"]).status == 200
    assert verdict(replaying) == [
        "replayed 3 of 3 recorded turns for 3 requests; 0 had no match; "
        "3 differed only in what is disregarded"
    ]


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        ("Delete {0}/build now", "Delete {0} now"),
        ("Clean up /srv/app but ask me first", "Clean up {0}"),
        ("In /home/ann/app. Delete /home/ann/app/data", "In {0}. Delete /Users/bob/data"),
    ],
)
def test_another_path_or_a_lost_sentence_is_no_other_folder(here, recorded, sent):
    replaying = Replaying(*exchanges(*loop(prompt=recorded.format(here))))
    assert replaying.ask(loop(prompt=sent.format(here))[0]["request"]).status == 400


def test_another_clients_summary_is_the_loops_own_work():
    summary = agent_loop("Summarize this conversation.", [], system="s")[0]
    del summary["request"]["tools"]
    replaying = Replaying(*exchanges(*loop(), summary))
    for turn in loop():
        replaying.ask(turn["request"])
    assert verdict(replaying)[0].startswith("the run never asked for turn 4;")


def test_a_path_that_was_streamed_in_pieces_is_mapped(here):
    start = {"type": "content_block_start", "index": 0, "content_block": tool_use()}
    deltas = (
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": piece},
        }
        for piece in ('{"path": "/srv/', 'app/x"}')
    )
    stream = events(
        {"type": "message_start", "message": {"id": "m", "type": "message", "content": []}},
        *(start, *deltas, {"type": "content_block_stop", "index": 0}),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        {"type": "message_stop"},
    )
    recorded = exchange(messages(ASK, system="In /srv/app", stream=True), stream)
    reply = Replaying(recorded).ask(messages(ASK, system=f"In {here}", stream=True))
    assert (reply.streamed, served_arguments(reply)) == (True, {"path": f"{here}/x"})


def test_an_id_that_a_tool_made_is_mapped_in_later_calls():
    old, new = (
        "job-7e363726-3efe-477e-bead-969cfa85fc9b",
        "job-01a2e152-7ffa-70a0-bdc0-30cb7d5a59c7",
    )

    def run(order):
        calls = [tool_use("t1", "Bash"), tool_use("t2", "Bash", input={"order": order})]
        return agent_loop("Go", calls, system="s", result=f"made {order}")

    replaying = Replaying(*exchanges(*run(old)))
    replies = [replaying.ask(turn["request"]) for turn in run(new)]
    assert (served_arguments(replies[1]), replies[2].status) == ({"order": new}, 200)


def test_a_mismatch_names_the_real_change_and_not_the_volatile_one(here):
    replaying = Replaying(*exchanges(*loop(prompt="On 2027-01-01 in /srv/app, read it")))
    sent = loop(prompt=f"On 2027-02-03 in {here}, drop it")[0]["request"]
    assert 'in <folder>, read it" → "…<time> in <folder>, drop' in error(replaying.ask(sent))[1]


def test_ignored_text_may_differ_or_be_absent_in_prompts_and_results():
    recorded = exchanges(*loop(prompt="Go #red", result='{"tag": "red", "n": 1}'))
    sent = [turn["request"] for turn in loop(prompt="Go", result='{"tag": "blue", "n": 1}')]
    assert [Replaying(*recorded).ask(body).status for body in sent] == [400] * 3
    replaying = Replaying(*recorded, ignore=(r" #\w+", r'"tag": "\w+"'))
    assert [replaying.ask(body).status for body in sent] == [200] * 3


def test_by_position_serves_each_turn_once_and_reports_how_it_differs():
    replaying = Replaying(*exchanges(*loop()), by_position=True)
    sent = [turn["request"] for turn in loop(prompt="Stop", result="no")]
    assert [replaying.ask(body).status for body in (*sent, sent[2])] == [200, 200, 200, 400]
    assert replaying.notices()[1] == (
        "tolerated",
        "request 2 got turn 2 by its position, though the user message at /messages/0 changed: "
        '"Go" → "Stop"; the result at /messages/2 changed: "ok" → "no"',
    )


@pytest.mark.parametrize(
    ("recorded", "sent", "served"),
    [
        ("Ask [redacted:custom] now", "Ask Ann Lee now", "Ann Lee"),
        ("Ask [redacted:custom] or [redacted:custom].", "Ask Ann or Bo.", "[redacted:custom]"),
    ],
)
def test_a_redacted_value_is_given_back_only_if_that_is_no_guess(recorded, sent, served):
    replaying = Replaying(*exchanges(*loop(prompt=recorded, who="[redacted:custom]")))
    turns = loop(prompt=sent, result="another answer", who=served)
    replies = [replaying.ask(turn["request"]) for turn in turns]
    assert (served_arguments(replies[0]), replies[2].status) == ({"who": served}, 200)


def bodies(recorded):
    return [json.loads(bytes(each.request)) for each in recorded]


def test_a_title_need_not_recur_but_a_sub_agents_turn_must(monkeypatch):
    monkeypatch.setattr(replay.order, "_SPARE_SECONDS", -1)
    whole, partial = Replaying(*delegating()), Replaying(*delegating())
    for replaying, order in ((whole, "mssmm"), (partial, "msmm")):
        for body in bodies(delegating(order)):
            assert replaying.ask(body, headers=CLAUDE).status == 200
    assert verdict(whole)[0].endswith("0 had no match; 1 side request did not recur")
    assert verdict(partial)[0].startswith("the run never asked for turn 4;")


def test_a_coding_agents_side_turn_is_answered_whatever_it_says_and_never_fails_the_run():
    title, *rest = bodies(delegating())
    replaying = Replaying(*delegating())
    other = title | {"messages": [{"role": "user", "content": "Else"}]}
    assert [replaying.ask(other, headers=CLAUDE).status for _ in range(2)] == [200, 400]
    assert {replaying.ask(body, headers=CLAUDE).status for body in rest} == {200}
    assert len(verdict(replaying)) == 1


def test_an_upload_matches_by_content_and_a_token_count_by_path():
    def upload(boundary, data):
        return b"--%s\r\ncontent-type: text/plain\r\n\r\n%s\r\n--%s--\r\n" % (
            boundary,
            data,
            boundary,
        )

    files, count = "http://mock.test/v1/files", "http://mock.test/v1/messages/count_tokens"
    replaying = Replaying(
        *exchanges(*sent_by((), *loop())),
        Exchange(url=files, request=Body(upload(b"first", b"\xffa")), status=200, received=b"file"),
        exchange(messages(), b"9", url=count),
    )
    assert content(replaying.ask(upload(b"second", b"\xffa"), files)) == b"file"
    assert replaying.ask(upload(b"second", b"\xffb"), files).status == 404
    assert content(replaying.ask(messages(ASK), count)) == b"9"
