from inspector.importers.session_loader import SessionLoader
from inspector.importers.source import Source
from inspector.providers.limits import Profile
from tests.support.traffic import DEMO


def test_a_file_is_loaded_in_slices():
    loader = SessionLoader([Source(str(DEMO))], Profile())
    assert loader.read_for(-1)
    assert (len(loader.session.turns), loader.loading, loader.busy) == (1, True, True)
    loader.read_all()
    assert (len(loader.session.turns), loader.loading, loader.busy) == (12, False, False)
    assert (loader.session.counts["error"], loader.progress, loader.name) == (4, 1, str(DEMO))
    assert not loader.read_for(1)


def test_a_recording_is_followed_until_it_is_closed(tmp_path):
    lines = DEMO.read_bytes().splitlines(keepends=True)
    (path := tmp_path / "s").write_bytes(start := b"".join(lines[:2]) + b"[]\n")
    loader = SessionLoader.following(path, Profile())
    loader.read_all()
    assert (len(loader.session.turns), loader.growing, loader.read_for(1)) == (1, True, False)
    path.write_bytes(start + b"".join(lines[2:]))
    assert loader.read_for(60)
    assert (len(loader.session.turns), loader.growing) == (12, False)
    assert loader.session.counts["error"] == 4
    assert loader.problems == ["record 3 is unreadable: Expected `object`, got `array`"]


def test_a_reply_that_arrives_later_is_read(tmp_path):
    lines = DEMO.read_bytes().splitlines(keepends=True)
    (path := tmp_path / "s").write_bytes(b"".join(lines[:2]))
    loader = SessionLoader.following(path, Profile())
    loader.read_all()
    assert list(loader.session.turns[0].reply.calls) == []
    path.write_bytes(b"".join(lines[:3]))
    loader.read_all()
    loader.close()
    assert [call.name for call in loader.session.turns[0].reply.calls] == ["search_trains"]


def test_a_closed_loader_reads_nothing():
    loader = SessionLoader.following(DEMO, Profile())
    loader.close()
    loader.read_all()
    assert loader.session.turns == []
