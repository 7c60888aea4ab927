import csv
import json
import sqlite3
from contextlib import closing

import pytest

from inspector.importers import tallying
from inspector.importers.folders import listed
from inspector.storage.writer import save_session
from tests.benchmarks.transcripts import write_transcripts
from tests.rules import wire
from tests.support import costly_loop
from tests.support.running import inspector
from tests.support.screen import in_event_loop, terminal

KEY = "sk-ant-api03-" + "aB3dE6gH9j" * 9


@pytest.fixture
def costly(tmp_path):
    return save_session(costly_loop.exchanges(), tmp_path / "costly.session")


def stats(*arguments):
    run = inspector("stats", *arguments, "--format", "json")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_the_totals_equal_the_sums_of_the_wire(costly):
    used = [json.loads(each.response)["usage"] for each in costly_loop.exchanges()]
    plain, written, read, output = (sum(each[name] for each in used) for name in used[0])
    printed = stats(costly)
    assert printed["totals"].items() >= {
        ("turns", 11),
        ("input_tokens", plain + written + read),
        ("cache_read_tokens", read),
        ("cache_write_tokens", written),
        ("output_tokens", output),
    }
    cost = (3 * plain + 3.75 * written + 0.3 * read + 15 * output) / 1e6
    assert printed["totals"]["cost_usd"] == pytest.approx(cost)
    assert [
        (t["name"], t["calls"], t["failed"], t["failed_inferred"]) for t in printed["tools"]
    ] == [("query_orders", 4, 4, 4), ("search_logs", 4, 0, 0), ("read_file", 2, 0, 0)]
    assert [each["rule"] for each in printed["rules"]] == [
        "cache-break",
        "context-nearly-full",
        "tool-failing",
    ]


def hostile(tmp_path):
    call = wire.tool_call(
        name="=cmd|\x1b[2J", arguments=json.dumps({"password": "hunter2-is-long"})
    )
    reply = wire.completion(call) | {"usage": {"prompt_tokens": 9, "completion_tokens": 1}}
    said = {"role": "user", "content": f"Use {KEY}\nerror     forged\x1b]0;x\x07"}
    turn = wire.chat(said, model="@our-own", reply=reply)
    return save_session(wire.exchanges(turn), tmp_path / "odd.session")


def test_an_unknown_price_is_unknown_until_the_user_gives_it(tmp_path, costly):
    path = hostile(tmp_path)
    assert "unknown: no price is known for @our-own" in inspector("stats", path).stdout
    totals = stats(path, costly)["totals"]
    assert (totals["cost_usd"], totals["turns_without_price"]) == (None, 1)
    assert totals["known_cost_usd"] == stats(costly)["totals"]["cost_usd"]
    (limits := tmp_path / "own.toml").write_text('[models."@our-own"]\ninput = 1000\noutput = 1000')
    assert stats(path, "--limits", limits)["totals"]["cost_usd"] == 0.01


def test_recorded_text_stays_text_and_keys_stay_out(tmp_path):
    path = hostile(tmp_path)
    [row] = csv.DictReader(inspector("stats", path, "--format", "csv").stdout.splitlines())
    assert (row["model"], row["tools"], row["cost_usd"]) == ("'@our-own", "'=cmd|␛[2J", "")
    one = ("--turn", "1")
    for options in ((), one, (*one, "--full"), (*one, "--format", "json")):
        printed = inspector("show", path, *options).stdout
        assert not [
            each for each in (KEY[20:], "hunter2", "\x1b", "\nerror     forged") if each in printed
        ]


def test_a_bad_file_is_named_and_the_others_still_count(tmp_path, costly):
    (tmp_path / "notes.txt").write_text("Nothing here.")
    run = inspector("stats", tmp_path, tmp_path / "gone.har", costly, "--format", "json")
    assert (run.returncode, json.loads(run.stdout)["totals"]["turns"]) == (2, 11)
    assert "gone.har: No such file" in run.stderr and "passed over 1 file" in run.stderr


def test_odd_names_and_times_among_many_files(tmp_path):
    for number in range(30):
        reply = wire.completion(wire.tool_call(name="f\ud83d")) | {"usage": {"prompt_tokens": 9}}
        [exchange] = wire.exchanges(wire.chat(reply=reply))
        exchange.started = 1.8e12
        path = save_session([exchange], tmp_path / f"{number}.ps1")
    (tmp_path / "latest.session").symlink_to(path)
    assert [(each["name"], each["calls"]) for each in stats(tmp_path)["tools"]] == [("f\ud83d", 30)]


def test_a_database_with_undecodable_text_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "opencode.db", autocommit=True)) as database:
        database.execute("CREATE TABLE session(id, title, time_updated, parent_id)")
        database.execute("INSERT INTO session VALUES ('ses_1', CAST(x'ff' AS TEXT), 1, NULL)")
    run = inspector("stats", tmp_path)
    assert run.returncode == 2 and "the database cannot be read" in run.stderr


def test_a_damaged_database_in_a_folder_is_named(tmp_path, costly):
    (tmp_path / "opencode.db").write_bytes(b"SQLite format 3\0" + bytes(200))
    run = inspector("stats", tmp_path)
    assert run.returncode == 2 and "opencode.db" in run.stderr


def test_transcripts_count_each_reply_once_on_every_core(tmp_path):
    write_transcripts(tmp_path, 30, seed=1)
    lines = (line for path in tmp_path.rglob("*.jsonl") for line in path.read_text().splitlines())
    replies = {
        r["requestId"]: r["message"]["usage"] for r in map(json.loads, lines) if "requestId" in r
    }
    totals = stats(tmp_path)["totals"]
    assert totals["turns"] == len(replies)
    assert totals["output_tokens"] == sum(each["output_tokens"] for each in replies.values())


def test_the_quick_reader_agrees_with_the_whole_one(tmp_path, monkeypatch):
    write_transcripts(tmp_path, 4, seed=2)
    monkeypatch.setattr(tallying, "CHECKED_UP_TO_BYTES", 0)
    first, damaged, *_ = files = listed([str(tmp_path)])
    refusal = {"type": "assistant", "isApiErrorMessage": True, "timestamp": "2027-01-06T00:00:00Z"}
    refusal["message"] = {
        "model": "<synthetic>",
        "content": [wire.text("API Error: 529 Overloaded")],
    }
    for file, text in ((first, json.dumps(refusal)), (damaged, '{"cut')):
        with open(file.name, "a") as opened:  # noqa: PTH123
            opened.write(text)

    def figures(check_all):
        found = list(tallying.tallies(files, None, check_all=check_all))
        turns = [turn for tally in found for turn in tally.turns]
        calls = [
            (call.name, call.outcome, call.result_size) for turn in turns for call in turn.calls
        ]
        own = [
            (
                t.turn,
                t.model,
                t.status,
                t.failed,
                t.usage,
                t.cost,
                t.key,
                t.started,
                t.seconds,
                t.tool_seconds,
            )
            for t in turns
        ]
        return (
            own,
            calls,
            [tally.problems for tally in found],
            [t.turns[0].findings is None for t in found],
        )

    quick, whole = figures(check_all=False), figures(check_all=True)
    assert quick[:3] == whole[:3]
    assert (quick[3], whole[3]) == ([True, False, True, True], [False] * 4)


def test_show_lists_the_turns_and_prints_one(costly):
    lines = inspector("show", costly).stdout.splitlines()
    assert len(lines) == 12 and lines[7].endswith(
        "query_orders (1 failed)  [tool-failing, cache-break]"
    )
    turn = json.loads(inspector("show", costly, "--turn", 4, "--format", "json").stdout)
    [item], [call] = turn["request"], turn["calls"]
    assert (item["result_of"], turn["system"]) == ("search_logs", None)
    assert item["text"].endswith("… [103,480 characters]")
    assert (call["result"], call["failure"]) == ("Error: timed out after 30 s", "inferred")
    run = inspector("show", costly, "--turn", 99)
    assert (run.returncode, run.stdout) == (2, "") and "the turns are 1 to 11" in run.stderr


@in_event_loop
async def test_the_context_view_ranks_what_is_resent(costly):
    async with terminal(costly, size=(120, 60)) as screen:
        await screen.press("G", "9")
        rows = [" ".join(row.strip("│ ").split()) for row in screen.text.splitlines()]
        assert "TURN 11 173,674 tokens reported of 200,000 (87%)" in rows
        assert "▒▒ search_logs results ~163.0k 94%" in rows
        assert rows.index("result of search_logs, turn 3 ×8 ~227.2k ~$0.55") < rows.index(
            "result of search_logs, turn 10 ×1 ~67.9k ~$0.11"
        )
        assert "declaration of create_chart ×11 ~24.8k ~$0.0668" in rows
        await screen.press("7")
        assert "$1.85" in screen.text and "4 inferred from the result's words" in screen.text
