import pytest

from inspector.proxy.interceptors.replay.matching import Asked, Matcher
from inspector.proxy.messages import ReplaySettings
from inspector.rules.session import Session
from tests.proxy.interceptors.conversation import (
    ASK,
    REPLY,
    call,
    chat,
    edited,
    exchange,
    messages,
    result,
)

SECOND = messages()
LIVE = "; --by-position would go on, and --live would send it on"
BROKEN = edited(
    SECOND,
    '{"type": "text", "text": "Wait"}',
    '{"type": "text", "text": "Wait"}, {"type": "text", "text": ""}',
)


def matcher(*recorded, tolerate=()):
    session = Session.of([exchange(each) if type(each) is dict else each for each in recorded])
    return Matcher(session.turns, session, ReplaySettings("f", tolerate=tuple(tolerate)))


def asked(body, **fields):
    session = Session.of([exchange(body, b"", status=0, finished=False, **fields)])
    return Asked(session.turns[0], session)


def served(matching, body, **fields):
    match = matching.match(asked(body, **fields))
    return match and (match.turn.number, match.tolerated, match.repeated)


def accepting(kinds):
    return f"; --tolerate {kinds} would accept it, and --live would send it on"


@pytest.mark.parametrize(
    "sent",
    [
        dict(reversed(SECOND.items())),
        SECOND | {"stream": True, "metadata": {"user_id": "u"}, "top_k": None},
        edited(SECOND, '"a"', '"another-id"'),
        edited(SECOND, '"n": 1', '"n": 1.0'),
        edited(SECOND, '"Go"', '[{"type": "text", "text": "Go"}]'),
        edited(SECOND, '"Finds"', '"Finds", "cache_control": {"type": "ephemeral"}'),
        edited(SECOND, '"Wait"}', '"Wa"}, {"type": "text", "text": "it"}'),
        messages(
            *SECOND["messages"][:2],
            {"role": "user", "content": [result("b", "two"), result("a", "one")]},
        ),
        chat(),
        chat(("x", '{"result": "one"}'), ("y", "two"), temperature=1),
    ],
)
def test_what_does_not_change_the_meaning_needs_no_tolerance(sent):
    assert served(matcher(SECOND), sent) == (1, [], False)


@pytest.mark.parametrize(
    ("sent", "kind", "words"),
    [
        (SECOND | {"system": "No"}, "system", 'system changed: "It is 2027-01-01." → "No"'),
        (
            edited(SECOND, '"one"', '"1st"'),
            "results",
            'the result at /messages/2 changed: "one" → "1st"',
        ),
        (
            edited(SECOND, '"one"', '"one", "is_error": true'),
            "results",
            'this has one more error result at /messages/2: "one"; '
            'this lacks the result at /messages/2: "one"',
        ),
        (
            edited(SECOND, "Finds", "Seeks"),
            "tools",
            'tools.f.description changed: "Finds" → "Seeks"',
        ),
        (SECOND | {"model": "n"}, "settings", 'model changed: "m" → "n"'),
        (SECOND | {"max_tokens": 8}, "settings", "max_tokens changed: 9 → 8"),
        (
            edited(SECOND, "Wait", "Hold"),
            "history",
            'the assistant message at /messages/1 changed: "Wait" → "Hold"',
        ),
        (
            edited(SECOND, '"Wait"}', '"Wait"}, {"type": "new"}'),
            "history",
            'this has one more assistant message at /messages/1: {"type":"new"}',
        ),
        (BROKEN, "faults", "this has a new fault: this text block is empty"),
    ],
)
def test_each_kind_of_difference_is_refused_in_words_or_tolerated_by_name(sent, kind, words):
    kinds = {"system", "results", "tools", "settings", "history", "faults"}
    others = kinds - {kind}
    strict = matcher(SECOND, tolerate=others)
    assert served(strict, sent) is None
    assert strict.explain(asked(sent)) == f"the nearest is turn 1, but {words}{accepting(kind)}"
    assert served(matcher(SECOND, tolerate=[kind]), sent) == (1, [kind], False)


@pytest.mark.parametrize(
    "date",
    [
        "Monday, Jan 4th, 2027 at 9:30 AM",
        "4 January 2027",
        "01/04/2027",
        "2027-01-04T09:30:00Z",
        "09:30:15",
    ],
)
def test_a_date_has_many_forms_and_counts_as_system_if_that_is_tolerated(date):
    sent = edited(SECOND, "2027-01-01", date)
    assert served(matcher(SECOND, tolerate=["dates"]), sent) == (1, [], False)
    assert served(matcher(SECOND, tolerate=["system"]), sent) == (1, ["system"], False)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (edited(SECOND, "Go", "Stop"), 'the user message at /messages/0 changed: "Go" → "Stop"'),
        (
            edited(SECOND, '"n": 1', '"n": "1"'),
            'the call at /messages/1 changed in arguments.n: 1 → "1"',
        ),
        (
            messages(*SECOND["messages"][:2], {"role": "user", "content": [result("a", "one")]}),
            None,
        ),
    ],
)
def test_another_position_in_the_conversation_is_never_tolerated(sent, words):
    lenient = matcher(
        SECOND, tolerate=["system", "results", "tools", "settings", "history", "faults"]
    )
    assert served(lenient, sent) is None
    explanation = lenient.explain(asked(sent))
    if words:
        assert explanation == f"the nearest is turn 1, but {words}{LIVE}"
    else:
        assert explanation.endswith(f'; this lacks the result at /messages/2: "two"{LIVE}')


def test_at_most_three_differences_are_named_but_every_kind():
    sent = edited(SECOND, '"one"', '"1st"') | {"system": "No", "model": "n", "max_tokens": 8}
    assert matcher(SECOND, tolerate=["results"]).explain(asked(sent)) == (
        'the nearest is turn 1, but the result at /messages/2 changed: "one" → "1st"; '
        'system changed: "It is 2027-01-01." → "No"; model changed: "m" → "n"'
    ) + accepting("system,settings")


@pytest.mark.parametrize("order", [1, -1])
def test_chats_results_match_by_their_calls_in_any_order(order):
    right, swapped = (("x", "one"), ("y", "two")), (("x", "two"), ("y", "one"))
    assert served(matcher(SECOND), chat(*right[::order])) == (1, [], False)
    assert served(matcher(chat(*right[::order])), SECOND) == (1, [], False)
    assert served(matcher(SECOND, tolerate=["results"]), chat(*swapped[::order])) == (
        1,
        ["results"],
        False,
    )


def test_no_two_results_or_messages_can_change_places_unseen():
    """Many pairs are tried, since weak digests let only a share of them through."""
    for one, two in ((f"a{number}", f"b{number}") for number in range(40)):
        assert served(matcher(chat(("x", one), ("y", two))), chat(("x", two), ("y", one))) is None
        said = [{"role": "user", "content": text} for text in (one, two)]
        assert served(matcher(messages(*said)), messages(*said[::-1])) is None


def test_results_that_changed_calls_are_named_though_they_read_the_same():
    explanation = matcher(chat()).explain(asked(chat(("y", "one"), ("x", "two"))))
    assert (
        explanation
        == f"the nearest is turn 1, but its results answer other calls{accepting('results')}"
    )


@pytest.mark.parametrize(
    ("sent", "kind"),
    [
        (edited(chat(), "It is", "It was"), "system"),
        (edited(chat(), '{"n": {"type"', '{"n": {}, "m": {"type"'), "tools"),
        (chat(tool_choice="required"), "settings"),
    ],
)
def test_across_dialects_only_what_both_can_say_is_compared(sent, kind):
    assert served(matcher(SECOND), sent) is None
    assert served(matcher(SECOND, tolerate=[kind]), sent) == (1, [kind], False)


def test_across_dialects_a_mismatch_names_no_setting_of_one_alone():
    sent = messages(ASK, tool_choice={"type": "any"})
    recorded = chat(messages=[ASK]) | {"tools": chat()["tools"]}
    assert matcher(recorded).explain(asked(sent | {"system": ""})) == (
        'the nearest is turn 1, but choice changed: "auto" → "required"' + accepting("settings")
    )


def test_equal_requests_are_served_in_order_and_then_the_last_again():
    matching = matcher(SECOND, messages(ASK), SECOND)
    assert [served(matching, SECOND) for _ in range(3)] == [
        (1, [], False),
        (3, [], False),
        (3, [], True),
    ]


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        (edited(SECOND, '"a"', '"z"'), SECOND | {"model": "n"}),
        (SECOND | {"model": "n", "system": "No"}, SECOND | {"model": "n", "stream": True}),
        (SECOND | {"model": "n", "stream": True}, SECOND | {"model": "n"}),
        (chat(), SECOND | {"model": "n"}),
    ],
    ids=["the same ids", "fewer differences", "streamed alike", "its own dialect"],
)
def test_the_closest_candidate_wins(worse, better):
    matching = matcher(worse, better, tolerate=["settings", "system"])
    assert served(matching, SECOND) == (2, ["settings"], False)


def test_an_unused_candidate_goes_before_a_used_one():
    matching = matcher(SECOND | {"model": "a"}, SECOND | {"model": "b"}, tolerate=["settings"])
    assert [served(matching, SECOND)[::2] for _ in range(3)] == [(1, False), (2, False), (1, True)]


def test_a_mended_request_does_not_get_its_rejection():
    matching = matcher(exchange(BROKEN, status=400))
    assert (served(matching, BROKEN), served(matching, SECOND)) == ((1, [], False), None)
    assert matching.explain(asked(SECOND)) == (
        "turn 1 was rejected for empty-content, and this request is free of that. The recording "
        "has no reply to the mended request; --live would send it on"
    )
    assert served(matcher(BROKEN), SECOND) == (1, [], False)
    assert served(matching, chat()) == (1, [], True)


def test_a_servers_own_calls_are_no_part_of_the_position():
    server_call = '{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}'
    recorded = edited(SECOND, '"Wait"}', '"Wait"}, ' + server_call)
    assert served(matcher(recorded), chat()) == (1, [], False)


def test_requests_with_unseen_or_unreadable_histories_are_told_apart():
    url = "http://mock.test/v1/responses"
    stored = [{"input": "Go", "previous_response_id": name} for name in "ab"]
    matching = matcher(*(exchange(body, url=url) for body in (*stored, [1], [2])))
    assert [served(matching, body, url=url)[0] for body in (stored[1], [2])] == [2, 4]


def test_the_nearest_turn_is_the_one_as_far_along_the_same_conversation():
    calling = REPLY | {"content": [call("a", 1)], "stop_reason": "tool_use"}
    history = [ASK, {"role": "assistant", "content": [call("a", 1)]}]
    history += [{"role": "user", "content": [result("a", "one")]}]
    history += [{"role": "assistant", "content": "Done"}, {"role": "user", "content": "More"}]
    matching = matcher(
        messages({"role": "user", "content": "Another"}),
        exchange(messages(ASK), calling),
        messages(*history[:3]),
        messages(*history),
    )
    for length, number in ((3, 3), (5, 4)):
        sent = edited(messages(*history[:length]), '"n": 1', '"n": 7')
        assert matching.explain(asked(sent)).startswith(
            f"the nearest is turn {number}, but the call"
        )
