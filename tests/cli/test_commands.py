import json
import re
from pathlib import Path

import click
import pytest

from inspector import api
from inspector.model.errors import InspectorError
from tests.exporters import samples


@pytest.mark.parametrize(
    ("line", "name", "status"),
    [
        ("check log --notes", "check.txt", 1),
        ("check log gone --format junit", "check.xml", 2),
        ("audit log --target gemini", "audit.txt", 1),
        ("audit log --target gemini --format markdown", "audit.md", 1),
        ("audit log --target gemini --format json", "audit.json", 1),
    ],
)
def test_the_text_of_each_report(run, line, name, status):
    expected = (Path(__file__).parent / "expected" / name).read_text(encoding="utf-8")
    result = run(line)
    assert (result.stdout, result.exit_code) == (expected, status)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("check log", 1, "log: 3 turns, 3 errors, 2 notes"),
        ("check clean --target all", 0, "clean: 1 turn, 0 errors, 1 note; 0 more in translation"),
        ("check gone", 2, "inspector: gone: No such file or directory"),
        ("diff log log", 0, "the runs have the same tools, calls, arguments and results"),
        ("export gone", 2, "inspector: gone: No such file or directory"),
        ("export log --anonymize -o a", 0, "a: anonymized, and every error and warning is kept"),
        ("audit log --fix", 2, "Error: --fix needs one --target"),
        ("open log --compare", 2, "Error: --compare takes two or three files"),
        (
            "export log ./log -o d/",
            2,
            "Error: log and ./log would both be written to d/log.trace.json",
        ),
        (
            "resend log --turn 1 -o clean",
            2,
            "Error: clean already exists, and is never overwritten",
        ),
        (
            "replay log --tolerate 'Dates, none,x'",
            2,
            "Error: cannot tolerate 'x'; choose from dates",
        ),
        ("export log --send x -o a", 2, "Error: --send posts OTLP"),
        ("nothing", 2, "Error: No such command 'nothing'."),
    ],
)
def test_the_exit_status_and_the_last_word(run, line, status, said):
    result = run(line)
    assert (result.exit_code, result.stderr.splitlines()[-1][: len(said)]) == (status, said)


def test_what_went_unchecked_is_in_every_report(run):
    Path("cut").write_text(Path("clean").read_text() * 2 + "{")
    text = run("check cut")
    assert (text.exit_code, text.stderr.count("record 3 is not JSON")) == (2, 1)
    assert text.stderr.endswith(" in what could be checked; --notes lists the notes\n")
    assert len(json.loads(run("check cut --format json").stdout)["unchecked"]) == 1
    assert '<error message="cut: record 3 is not JSON' in run("check cut --format junit").stdout
    assert "record 3 is not JSON" in run("export cut").stderr


def test_a_target_adds_the_findings_of_the_translation(run):
    Path("limits").write_text("[limits.gemini]\nname-length = 3\n")
    result = run("check clean --target gemini --limits limits")
    assert "  at request as gemini /tools/0/functionDeclarations/0/name\n" in result.stdout
    assert result.stderr.endswith("; 1 more in translation; --notes lists the notes\n")
    assert "name-length 7/3 (over)" in run("audit clean --target gemini --limits limits").stdout
    found = api.check(api.load("clean", limits="limits"), target="gemini")
    assert [finding.target for finding in found] == ["gemini"]


def test_the_api_passes_only_what_is_whole_and_clean(run):
    Path("cut").write_text(Path("clean").read_text() + "{")
    assert [len(api.check("clean")), len(api.check("clean", notes=True))] == [0, 1]
    with pytest.raises(InspectorError, match="not all of it was checked"):
        api.check("cut")
    with pytest.raises(InspectorError, match="unknown format 'pdf'"):
        api.export("clean", "pdf")


def test_fixed_tools_go_to_stdout_and_the_changes_to_stderr(run):
    result = run("audit clean --target openai --fix")
    assert (json.loads(result.stdout)[0]["function"]["strict"], result.exit_code) == (True, 0)
    assert result.stderr.splitlines() == [
        "weather: the object is closed: undeclared properties are refused [changes the meaning]",
        "weather/properties/unit: it is required now; null means absent [changes the meaning]",
    ]


def test_diff_shows_both_sides(run):
    result = run("diff log clean")
    assert result.stdout.splitlines()[:4] == [
        "turn 1: calls",
        '- calls of "weather"',
        "+ a reply with no call",
        "turn 2: in one run only",
    ]
    assert (result.exit_code, result.stderr) == (1, "")
    assert len(json.loads(run("diff log clean --format json").stdout)["differences"]) == 3


def test_an_export_goes_where_it_is_told(run):
    assert run("export log").stdout == run("export log -o -").stdout == api.export("log")
    run("export log -o a.trace.json")
    run("export a.trace.json - --format har -o d/", input=Path("clean").read_bytes())
    run("export clean -o d")
    run("export clean -o d/b.md")
    assert sorted(path.name for path in Path("d").iterdir()) == [
        "a.har",
        "b.md",
        "clean.trace.json",
        "stdin.har",
    ]
    assert Path("d/b.md").read_text().startswith("## No error")


def test_a_dry_run_prints_the_request_and_its_errors(run):
    result = run("resend log --turn 2 --dry-run")
    assert (json.loads(result.stdout), result.exit_code) == (samples.ANSWER, 1)
    assert result.stderr.startswith("request: turn 2: error[orphan-result]")
    assert run("resend log --turn 1 --dry-run").exit_code == 0


def test_resend_sends_the_edit_and_shows_both_replies(run, provider, monkeypatch):
    provider.behave = lambda handler: handler.answer(json.dumps(samples.DONE).encode())
    monkeypatch.setattr(click, "edit", lambda text, **_: text.replace("Tromsø", "[redacted:key]"))
    result = run(f"resend log --turn 1 --edit --upstream {provider.url} -o new")
    assert b"Is it cold in [redacted:key]?" in provider.seen[0].body
    assert (result.exit_code, "holds [redacted:…] placeholders" in result.stderr) == (0, True)
    titles = [line for line in result.stdout.splitlines() if not line.startswith("  ")]
    assert titles == ["recorded, turn 1", f"resent to {provider.url}/v1/messages"]
    assert "Yes." in result.stdout
    assert api.load("new").turns[0].reply.text == "Yes."


def test_resend_mends_the_request_first_if_asked(run):
    result = run("resend log --turn 2 --mended --dry-run")
    assert json.loads(result.stdout) == json.loads(run("fix log --turn 2").stdout)
    assert (result.exit_code, result.stderr.startswith("mended[orphan-result]")) == (0, True)


def test_resend_assumes_no_model_for_a_bare_body(run, provider):
    Path("body").write_text('{"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}')
    provider.behave = lambda handler: handler.answer(b"{}")
    refused = run(f"resend body --turn 1 --upstream {provider.url}")
    assert "name one with --model" in str(refused.exception)
    run(f"resend body --turn 1 --model gemini-2.5-pro --upstream {provider.url}")
    assert [seen.path for seen in provider.seen] == [
        "/v1beta/models/gemini-2.5-pro:generateContent"
    ]


def test_help_names_the_dialects(run):
    assert "Translate to openai-chat, openai-responses," in run("export --help").stdout


def test_fix_says_what_it_cannot_mend(run):
    tools = [
        {"name": f"tool_{n}", "description": "A tool.", "input_schema": samples.SCHEMA}
        for n in range(129)
    ]
    Path("tools").write_text(json.dumps(tools))
    result = run("audit tools --target openai-chat --fix --no-strict")
    assert (result.exit_code, "would still reject this: " in result.stderr) == (1, True)


def test_rule_ids_are_completed(run):
    words = {"_INSPECTOR_COMPLETE": "bash_complete", "COMP_WORDS": "inspector rules orphan-res"}
    assert run("", env=words | {"COMP_CWORD": "2"}).stdout == "plain,orphan-result\n"


def test_errors_come_first_and_notes_only_when_asked_for(run):
    def severities(line):
        return re.findall(r": (error|warning|note)\[", run(line).stdout)

    listed = severities("check log --notes")
    assert listed == sorted(listed, key=["error", "warning", "note"].index) and "note" in listed
    assert severities("check log") == [each for each in listed if each != "note"]
