from inspector.rules.session import Session
from inspector.translation.alignment import aligned
from inspector.translation.diff import differences
from tests.rules.wire import exchanges
from tests.support.agent_traffic import agent_loop, delegating


def numbers(*runs):
    rows = aligned([Session.of(run) for run in runs])
    return [tuple(turn and turn.number for turn in row) for row in rows]


def test_neither_interleaving_nor_a_side_request_is_a_difference():
    one, other = delegating("tmssmm"), delegating("mmsms")
    assert numbers(one, other) == [(2, 1), (3, 3), (4, 5), (5, 2), (6, 4)]
    assert list(differences(Session.of(one), Session.of(other))) == []


def test_conversations_pair_by_their_prompts_and_else_in_order():
    def run(*prompts):
        return exchanges(*(agent_loop(each, [], system="s")[0] for each in prompts))

    assert numbers(run("a", "b"), run("b", "a")) == [(1, 2), (2, 1)]
    assert numbers(run("a", "b"), run("c", "d", "e")) == [(1, 1), (2, 2), (None, 3)]


def test_a_long_result_is_shown_where_it_differs_and_an_agents_stamps_are_no_difference():
    def run(word, seconds):
        result = f"Wall time {seconds} seconds\n{'same ' * 200}{word} and so on"
        return Session.of(delegating(result=result))

    assert list(differences(run("cat", 0.1), run("cat", 2.5))) == []
    [found] = differences(run("cat", 0.1), run("dog", 2.5))
    lead = '"…same same same same '
    assert found[1:] == ("result", "Bash", lead + 'cat and so on"', lead + 'dog and so on"')
