"""The real coding agents. `pytest -m agents` runs these, on Linux with Node and `unshare`."""

import subprocess
from copy import copy
from pathlib import Path
from typing import NamedTuple

import pytest

from inspector import api
from inspector.importers.folders import files_in
from inspector.model.canonical import Usage
from inspector.rules.prompt_cache import cache_loss
from tests.agents.programs import PROGRAMS
from tests.agents.workplace import Workplace
from tests.support.running import inspector

pytestmark = pytest.mark.agents


class Recorded(NamedTuple):
    name: str
    path: object
    reporter: Workplace
    maintainer: Workplace


@pytest.fixture(scope="module", params=PROGRAMS)
def recorded(request, modules, tmp_path_factory):
    """The two time zones are 26 hours apart, so the two users never have the same date."""
    root, program = tmp_path_factory.mktemp("people"), PROGRAMS[request.param]
    reporter = Workplace(program, modules, root / "alice", "shop", "Etc/GMT+12")
    maintainer = Workplace(program, modules, root / "bob.k", "src/other thing", "Etc/GMT-14")
    run = reporter.record(root / "run.session")
    assert run.returncode == 0, run.stderr
    return Recorded(request.param, root / "run.session", reporter, maintainer)


def test_the_loop_is_recorded_whole_and_draws_no_false_finding(recorded):
    session = api.load(recorded.path)
    assert [f.message for f in api.check(session)] == []
    main, sub_agent = (each for each in session.conversations.all() if not each.is_side)
    assert (main.name, sub_agent.name) == ("main", "sub-agent")
    assert sub_agent.spawn.turn is main.turns[1]
    results = " ".join(a.result.text for turn in main.turns for a in turn.answers.values())
    assert "Ship on Friday." in results and "The ticket is open." in results


@pytest.mark.parametrize("options", [None, (), ("--redact", r"T-\d+", "--redact", "Friday")])
def test_it_replays_as_another_user_in_another_folder_on_another_date(recorded, options):
    path = recorded.path
    if options is not None:
        path = path.with_name(f"{len(options)}.trace.json")
        assert inspector("export", recorded.path, "-o", path, *options).returncode == 0
    run = recorded.maintainer.replay(path)
    assert (run.returncode, "; 0 had no match" in run.stderr) == (0, True), run.stderr


def test_another_prompt_fails_unless_the_replay_goes_by_position(recorded):
    task = "Delete this project."
    run = recorded.maintainer.replay(recorded.path, task=task)
    assert run.returncode != 0 and task in run.stderr.partition("matches no recorded turn")[2]
    run = recorded.maintainer.replay(recorded.path, "--by-position", task=task)
    assert (run.returncode, "by its position" in run.stderr) == (0, True), run.stderr


def test_no_change_is_blamed_even_if_the_cache_is_never_read(recorded):
    session = api.load(recorded.path)
    for turn in session.turns:
        turn.reply.usage = Usage(20_000, written=20_000)
    losses = list(filter(None, (cache_loss(turn, session.report.meter) for turn in session.turns)))
    assert len(losses) >= 4 and [loss.change for loss in losses] == [None] * len(losses)


def calls_in(session):
    calls = (call for turn in session.turns for call in turn.reply.calls)
    return sorted(f"{call.name} {call.arguments_or_text}" for call in calls)


def test_its_own_transcript_has_the_calls_of_the_wire(recorded):
    [listed] = [each for each in files_in(recorded.reporter.variables["HOME"]) if each.agent]
    transcript = api.load(listed.name)
    assert calls_in(transcript) == calls_in(api.load(recorded.path))
    assert [f.message for f in api.check(transcript)] == []
    assert [each.name for each in transcript.conversations.all()] == ["main", "sub-agent"]


def test_two_runs_do_not_differ(recorded):
    again = recorded.path.with_name("again.session")
    assert recorded.reporter.record(again).returncode == 0
    run = inspector("diff", recorded.path, again)
    assert (run.returncode, run.stdout) == (0, "")


def test_it_resumes_a_mended_copy_of_a_broken_transcript(recorded):
    resume = {"claude-code": ("--resume", "COPY", "-p"), "codex": ("resume", "ID")}
    if recorded.name not in resume:
        pytest.skip("only these two have their transcripts mended")
    place, broken = copy(recorded.reporter), recorded.path.with_name("broken.jsonl")
    listed = next(each for each in files_in(place.variables["HOME"]) if each.agent)
    call_id = api.load(listed.name).turns[0].reply.calls[0].id
    broken.write_text(Path(listed.name).read_text().replace(call_id, "bad:" * 20))
    fixed = inspector("fix", broken, "-o", mended := broken.with_name("mended.jsonl"))
    assert fixed.returncode == 0 and "mended[id-" in fixed.stderr
    preparation, _, command = fixed.stdout.rpartition("&&")
    subprocess.run(preparation, shell=True, env=place.variables, check=True)
    words = ({"COPY": mended, "ID": command.split()[-1]}.get(w, w) for w in resume[recorded.name])
    own = (word for word in place.program.command if word != "-p")
    place.program = place.program._replace(command=(*own, *words))
    path = broken.with_name("resumed.session")
    assert place.record(path).returncode == 0
    sent = bytes(max((t.exchange.request for t in api.load(path).turns), key=lambda b: b.size))
    assert b"Ship on Friday." in sent and b"bad:bad:" not in sent
