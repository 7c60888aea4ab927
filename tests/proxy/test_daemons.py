import pytest

from inspector.proxy.daemons import without_daemon


@pytest.mark.parametrize(
    ("name", "usage", "arguments", "added"),
    [
        ("codex", "--no-daemon", ["hi"], ["--no-daemon"]),
        ("codex", "--model", ["hi"], []),
        ("codex", "--no-daemon", ["exec", "hi"], []),
        ("codex", "--no-daemon", ["--no-daemon"], []),
        ("other", "--no-daemon", [], []),
    ],
)
def test_only_an_interactive_codex_that_has_a_daemon_is_kept_from_it(
    tmp_path, name, usage, arguments, added
):
    (program := tmp_path / name).write_text(f"#!/bin/sh\necho {usage}\n")
    program.chmod(0o755)
    assert without_daemon([str(program), *arguments]) == [str(program), *added, *arguments]


def test_a_missing_program_is_left_for_the_start_to_report():
    assert without_daemon(["/nowhere/codex"]) == ["/nowhere/codex"]
