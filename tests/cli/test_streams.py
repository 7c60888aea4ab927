import os
import subprocess

import pytest

from tests.support.running import INSPECTOR
from tests.support.traffic import DEMO


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("--version >&-", 2, "inspector: cannot write to standard output: Bad file descriptor\n"),
        (f"check {DEMO} 2>&-", 1, ""),
        ("replay - <&-", 2, "it is empty\n"),
    ],
    ids=["stdout", "stderr", "stdin"],
)
def test_a_closed_stream_gives_no_traceback(line, status, said):
    run = subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *INSPECTOR], capture_output=True)
    assert (run.returncode, run.stderr.count(b"\n")) == (status, said.count("\n"))
    assert run.stderr.decode().endswith(said)


def test_a_reader_that_has_gone_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*INSPECTOR, "export", DEMO], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")
