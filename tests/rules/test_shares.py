"""Checking on several cores must print what checking on one does."""

import random
import sys

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from inspector.cli import checking, inspector
from inspector.dialects import DIALECTS
from inspector.providers.limits import Profile
from inspector.rules import shares
from inspector.storage.writer import save_session
from tests.benchmarks.workloads import Script
from tests.rules import wire

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there does `check` fork")


@pytest.fixture
def printed(tmp_path, monkeypatch):
    """By the number of cores: the output, and whether the shares were used."""
    monkeypatch.setattr(shares, "LEAST_TURNS", 10)
    monkeypatch.setattr(shares, "_PROBED_TURNS", 0)
    whole = checking._whole

    def run(exchanges, *options):
        path, results = save_session(exchanges, tmp_path / "many.session"), {}
        for cores in (1, 3):
            calls = []
            monkeypatch.setattr(checking, "cores", lambda cores=cores: cores)
            monkeypatch.setattr(checking, "_whole", lambda *a, c=calls: c.append(1) or whole(*a))
            result = CliRunner().invoke(inspector, ["check", str(path), "--notes", *options])
            results[cores] = (result.exit_code, result.output), not calls
        path.unlink()
        assert results[1][0] == results[3][0]
        return results[3][0][1], results[3][1]

    return run


def interleaved(dialect, seed):
    script, chance = Script(dialect, seed), random.Random(seed)
    tools = tuple(replace(tool, description="") for tool in script.tools(2))
    waiting = [list(script.conversation(3, tools, tuple)) for _ in range(9)]
    for second in range(27):
        exchange = chance.choice([each for each in waiting if each]).pop(0)
        yield replace(exchange, started=second * 2.0)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_conversations_are_checked_apart(printed, dialect):
    for seed, format_ in enumerate(("text", "json", "junit")):
        output, was_split = printed(interleaved(dialect, seed), "--format", format_)
        assert was_split and output.count("no-description") == 1
        assert output.count("arguments-schema") >= 9


def test_a_conversation_stays_in_its_share_when_the_file_forgets_it(printed, monkeypatch):
    monkeypatch.setattr("inspector.storage.writer._RESET_REQUESTS", 4)
    assert printed(interleaved("anthropic", 1))[1]


def test_a_conversation_stays_in_its_share_when_its_cache_mark_moves(printed):
    def turns(n):
        text = {"type": "text", "text": f"Task {n}"}
        marked = {"role": "user", "content": [text | {"cache_control": {"type": "ephemeral"}}]}
        said = {"role": "assistant", "content": [{"type": "text", "text": f"Done {n}"}]}
        yield wire.anthropic(marked, reply=said)
        yield wire.anthropic({"role": "user", "content": [text]}, said, wire.HI, reply=said)

    assert printed(wire.exchanges(*(turn for n in range(7) for turn in turns(n))))[1]


def openings(count):
    return [
        wire.chat(
            {"role": "user", "content": f"Task {n}"},
            reply=wire.completion(wire.tool_call(f"call_{n:020}")),
        )
        for n in range(count)
    ]


def test_a_result_for_another_conversations_call_keeps_the_session_whole(printed):
    stray = wire.chat({"role": "user", "content": "Other"}, wire.tool_message(f"call_{1:020}"))
    output, was_split = printed(wire.exchanges(*openings(12), stray))
    assert not was_split and "turn 2" in output.partition("orphan-result")[2].splitlines()[0]


def test_only_the_sessions_first_findings_have_patches(printed):
    turns = (
        wire.chat({"role": "user", "content": f"Task {n}"}, wire.tool_message(f"c{n}"))
        for n in range(210)
    )
    output, was_split = printed(wire.exchanges(*turns), "--format", "json")
    assert was_split and output.count('"patch"') == 200


def test_one_long_conversation_is_not_split():
    assert shares.split(list(Script("anthropic").coding_loop(2)) * 800, 2, Profile()) == []
