import random

import pytest

from inspector.analysis.changes import changes_since
from inspector.dialects import DIALECTS
from inspector.model.canonical import Call, Text
from tests.support.traffic import analyse, loop, problems, rules, weather_call

dialects = pytest.mark.parametrize("dialect", DIALECTS)


def rounds(count, label=""):
    return [[weather_call(f"{label}{n}")] for n in range(count)]


@dialects
def test_interleaved_conversations_with_one_prompt_are_told_apart(dialect):
    queues = [loop(dialect, rounds(3, f"user{n}_")) for n in range(8)]
    order = [n for n in range(8) for _ in range(4)]
    random.Random(1).shuffle(order)
    session = analyse([queues[n].pop(0) for n in order])
    assert problems(session) == []
    assert len({(n, turn.conversation) for n, turn in zip(order, session.turns, strict=True)}) == 8
    assert session.graph.conversations == 8
    assert all(
        answer.outcome == "answered" for turn in session.turns for answer in turn.answers.values()
    )


@dialects
def test_a_retry_stays_in_its_conversation(dialect):
    turns, failed = loop(dialect), loop(dialect)[1]
    failed.status, failed.reply = 529, DIALECTS[dialect].write_error(529, "Overloaded")
    session = analyse([turns[0], failed, *turns[1:]])
    assert rules(session) == ["provider-error"]
    assert (
        session.turns[2].retry_of,
        session.turns[2].parent.number,
        session.graph.conversations,
    ) == (2, 1, 1)


@dialects
def test_a_fault_that_is_resent_is_listed_once_and_marked_in_each_turn(dialect):
    turns = loop(dialect, rounds(200))
    for turn in turns[5:]:
        del turn.history[3]
    session = analyse(turns)
    finding = next(finding for finding in problems(session) if finding.rule == "orphan-result")
    assert len(problems(session)) == 1
    assert (finding.turns, finding.origin_turn) == ([[6, 201]], 2)
    assert "the call was in turn 2; the history dropped it in turn 6" in finding.message
    assert [len(session.faults_in(turn)) for turn in session.turns] == [0] * 5 + [1] * 196


@dialects
def test_a_sliding_window_is_one_clean_conversation(dialect):
    turns = loop(dialect, rounds(12))
    for turn in turns:
        turn.history[1:] = turn.history[1:][-6:]
    session = analyse(turns)
    assert (problems(session), session.graph.conversations) == ([], 1)
    assert [turn.parent.number for turn in session.turns[1:]] == list(range(1, 13))


def test_gemini_pairs_by_name_and_order_when_a_client_invents_ids():
    turns = loop("gemini", [[Call(None, "get_weather", {"city": city}) for city in "AB"]])
    for number, part in enumerate(turns[1].history[2]["parts"]):
        part["functionResponse"]["id"] = f"invented-{number}"
    session = analyse(turns)
    assert problems(session) == []
    assert [answer.result.id for answer in session.turns[0].answers.values()] == [
        "invented-0",
        "invented-1",
    ]


def stateful(dialect, key):
    turns = loop(dialect)
    for before, turn, results in ((turns[0], turns[1], 1), (turns[1], turns[2], 2)):
        turn.request |= {key: before.reply["id"], "input": turn.history[-results:]}
    return turns


@pytest.mark.parametrize(
    ("dialect", "key"),
    [
        ("openai-responses", "previous_response_id"),
        ("gemini-interactions", "previous_interaction_id"),
    ],
)
def test_stored_state_is_followed_or_said_to_be_out_of_sight(dialect, key):
    turns = stateful(dialect, key)
    assert analyse(turns).findings == []
    assert [(f.rule, f.severity) for f in analyse(turns[1:]).findings] == [("unverifiable", "note")]
    turns[2].history.pop()
    [finding] = problems(analyse(turns))
    assert (finding.rule, finding.pointer, finding.origin_turn) == ("missing-result", "/input", 2)


def test_responses_takes_a_result_anywhere_and_an_async_one_later():
    turns = loop("openai-responses")
    turns[2].history.insert(-1, {"role": "user", "content": "Hurry."})
    turns[1].history[1]["async"] = True
    turns[1].history.pop()
    assert problems(analyse(turns)) == []


def test_anthropic_merges_consecutive_messages_of_one_role():
    turns = loop("anthropic")
    results = turns[2].history.pop()["content"]
    turns[2].history.extend({"role": "user", "content": [result]} for result in results)
    assert problems(analyse(turns)) == []


def test_a_signature_is_needed_only_since_the_user_last_spoke():
    turns = loop("gemini", [[weather_call("a")], [Text("Mild.")], [weather_call("b")]])
    for turn in turns[1:]:
        del turn.history[1]["parts"][0]["thoughtSignature"]
    [finding] = problems(analyse(turns))
    assert (finding.rule, finding.turns) == ("thought-signature", [[2, 2]])


def test_the_first_change_that_breaks_the_cache_is_found():
    turns = loop("anthropic", rounds(3), system=(Text("It is 9:00."),))
    turns[1].history[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
    turns[3].history[2]["content"][0]["content"] = "[cleared]"
    turns[3].request["system"] = "It is 9:01."
    moved_mark, edited = (
        list(changes_since(turn.parent, turn)) for turn in analyse(turns).turns[2:]
    )
    assert [change.kind for change in moved_mark] == ["appended"] * 2
    assert [(c.kind, c.pointer) for c in edited if c.in_prefix] == [
        ("system", "/system"),
        ("edited", "/messages/2/content/0/content"),
    ]
