import os
from pathlib import Path

import pytest

from inspector.importers.library import library
from inspector.model.errors import InspectorError
from inspector.storage import folders
from tests.support.traffic import ROOT


def test_unused_names_are_numbered_from_two(tmp_path):
    for _ in range(3):
        folders.unused_path(tmp_path, "a", ".md").touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-2.md", "a-3.md", "a.md"]


def test_sessions_are_private_and_listed_latest_first():
    new, old = folders.create_session_file(None), folders.create_session_file(None)
    os.utime(old, (1, 1))
    assert (new.stat().st_mode & 0o777, new.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert [Path(each.name) for each in library()] == [
        new,
        old,
        *sorted(ROOT.glob("sessions/*.jsonl")),
    ]


def test_a_session_never_replaces_a_file(tmp_path):
    path = folders.create_session_file(tmp_path / "new" / "s")
    assert path == tmp_path / "new" / "s"
    with pytest.raises(InspectorError, match="s already exists"):
        folders.create_session_file(path)
    with pytest.raises(InspectorError, match=r"cannot create .*: Not a directory"):
        folders.create_session_file(path / "below" / "s")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def pieces():
        yield "half"
        raise OSError(28, "No space left on device")

    folders.write_atomically(path := tmp_path / "new" / "f", ["ø", "\n"])
    with pytest.raises(InspectorError, match=r"cannot write .*f: No space left on device"):
        folders.write_atomically(path, pieces())
    assert (path.read_bytes(), list(path.parent.iterdir())) == ("ø\n".encode(), [path])


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        folders.write_atomically(pipe, ["a", "b"])
        assert (reader.read(), pipe.is_fifo()) == (b"ab", True)
