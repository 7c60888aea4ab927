import pytest

from inspector.proxy.interceptors.replay.tally import Tally
from inspector.proxy.messages import ReplaySettings
from inspector.rules.session import Session
from tests.proxy.interceptors.conversation import exchange, messages

SPARED = "; 1 side request did not recur"


def verdict(turns, played, mismatches=0, forwarded=0, **settings):
    warm_up = exchange({"type": "response.create", "generate": False}, url="/v1/responses")
    recorded = Session.of([*(exchange(messages()) for _ in range(turns)), warm_up], check=False)
    tally = Tally(recorded.turns, recorded, ReplaySettings("f", **settings))
    tally.played.update(played)
    tally.mismatches, tally.forwarded = mismatches, forwarded
    tally.requests = len(played) + mismatches + forwarded
    return [(notice.kind, notice.text) for notice in tally.verdict()]


def test_a_run_that_asks_nothing_fails():
    assert verdict(1, []) == [("mismatch", "no turn was asked for, so nothing was replayed")]


def test_a_whole_run_passes_without_the_warm_up():
    summary = "replayed 2 of 2 recorded turns for 2 requests; 0 had no match" + SPARED
    assert verdict(2, [1, 2]) == [("summary", summary)]


def test_repeated_and_unplayed_turns_fail_unless_tolerated():
    repeats, unplayed = "turns 1, 2 had to be served 3 more times", "the run never asked for turn 3"
    assert verdict(3, [2, 2, 2, 1, 1], tolerate=("repeats",))[:-1] == [
        ("tolerated", repeats),
        ("mismatch", f"{unplayed}; --tolerate unplayed would accept that"),
    ]
    assert verdict(3, [2, 2, 2, 1, 1], tolerate=("unplayed",))[:-1] == [
        ("mismatch", f"{repeats}; --tolerate repeats would accept that"),
        ("tolerated", unplayed),
    ]


@pytest.mark.parametrize(("turns", "more"), [(9, ""), (11, " and 2 more")])
def test_eight_turns_are_named(turns, more):
    named = verdict(turns, [1], tolerate=("unplayed",))[0][1]
    assert named == f"the run never asked for turns 2, 3, 4, 5, 6, 7, 8, 9{more}"


def test_a_run_that_left_the_recording_is_not_blamed_for_the_rest():
    summary = "replayed 1 of 2 recorded turns for 2 requests; "
    assert verdict(2, [1], mismatches=1) == [("summary", summary + "1 had no match" + SPARED)]
    assert verdict(2, [1], forwarded=1, live=True) == [
        ("summary", summary + "0 had no match, 1 sent upstream" + SPARED)
    ]
