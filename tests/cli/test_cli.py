import json
import subprocess
import sys

import pytest

from inspector import api
from inspector.cli import inspector as commands
from inspector.cli.manual import page
from tests.support.running import inspector
from tests.support.traffic import DEMO, ROOT, loop, rules, save


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("inspector.cli", "textual httpx jsonschema msgspec"),
        ("inspector.api", "textual httpx jsonschema"),
        ("inspector.proxy.worker", "textual httpx inspector.analysis"),
    ],
)
def test_heavy_modules_load_only_when_needed(module, absent):
    script = f"import sys, {module}; print(*(set({absent.split()}) & set(sys.modules)))"
    assert (
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout
        == "\n"
    )


def test_the_demo_records_the_faults_of_the_sample(tmp_path):
    run = inspector("demo", "-o", tmp_path / "demo.session")
    assert (run.returncode, "11 turns, 4 errors" in run.stderr) == (0, True)
    assert rules(api.load(tmp_path / "demo.session")) == rules(api.load(DEMO))


def test_check_prints_a_line_a_file_and_one_bad_file_hides_no_other(tmp_path):
    clean = save(loop("anthropic"), tmp_path / "clean")
    run = inspector("check", "--format", "json", clean, tmp_path / "gone", DEMO)
    reports = [json.loads(line) for line in run.stdout.splitlines()]
    assert [(report["file"], len(report["findings"])) for report in reports] == [
        (clean, 0),
        (str(DEMO), 6),
    ]
    assert list(reports[1]["findings"][0])[:7] == [
        "rule",
        "severity",
        "turn",
        "side",
        "pointer",
        "message",
        "fix",
    ]
    assert [
        run.returncode,
        inspector("check", clean).returncode,
        inspector("check", "-", stdin=DEMO.read_bytes()).returncode,
    ] == [2, 0, 1]


def test_check_shows_the_offending_excerpt():
    assert (
        'at response /content/1/input/unit\n  | {\n  |   "city": "Porto",\n  >   "unit": "kelvin"\n'
        in inspector("check", DEMO).stdout
    )


def test_limits_come_from_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "limits.toml").write_bytes("[limits.anthropic]\r\ntools = 2\r\n".encode("utf-16"))
    assert (
        "tools: 3/2, over your limit"
        in inspector("check", DEMO, "--limits", tmp_path / "limits.toml").stdout
    )


def test_rules_are_listed_and_explained():
    assert "orphan-result" in inspector("rules").stdout
    assert '+ request {"input"' in inspector("rules", "orphan-result").stdout
    assert "the nearest is orphan-result" in inspector("rules", "orphan-results").stderr


def test_the_rules_page_is_current():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == "\n".join(page()) + "\n"


def test_every_command_has_an_example_in_its_help():
    assert [
        name
        for name, command in commands.commands.items()
        if f"inspector {name}" not in command.help
    ] == []


def test_completion_offers_commands():
    assert "_INSPECTOR_COMPLETE" in inspector("completion", "bash").stdout
    environment = {
        "_INSPECTOR_COMPLETE": "bash_complete",
        "COMP_WORDS": "inspector re",
        "COMP_CWORD": "1",
    }
    assert inspector(env=environment, cwd=ROOT).stdout.split() == [
        "plain,record",
        "plain,resend",
        "plain,replay",
    ]
