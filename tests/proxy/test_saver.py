import gzip

import pytest

from inspector.importers.loading import load_session
from inspector.model.exchange import Edit, Failure
from inspector.proxy import saver as module
from inspector.proxy.capture import Capture
from inspector.proxy.messages import Notice, SavedReply, SavedRequest, Settings
from inspector.proxy.saver import Saver
from inspector.storage.writer import SessionWriter
from tests.support.running import eventually

KEY = b"Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6"
GZIP = (("content-encoding", "gzip"),)


class Saving:
    """A saver whose thread stays asleep, so that a test takes each step itself."""

    def __init__(self, path):
        self.path, self.reports = str(path), []
        self.saver = Saver(Settings(session=self.path), self.reports.append)

    def add(self, request=b"{}", headers=(), relevance="api", path="/x"):
        capture = Capture("POST", f"http://a.test{path}", (("x-api-key", KEY.decode()), *headers))
        capture.request, capture.request_is_whole, capture.relevance = [request], True, relevance
        self.saver.add(capture)
        return capture

    def step(self):
        self.saver._save()
        return load_session([self.path]).exchanges


@pytest.fixture
def saving(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_INTERVAL", 3600)
    made = Saving(tmp_path / "session")
    made.add(path="/chat/completions").end()  # A file with no turn would not load.
    yield made
    made.saver.close()


def reply(capture, *chunks, headers=()):
    capture.begin_response(200, headers)
    capture.chunks.extend(enumerate(chunks, 1))


def test_an_exchange_is_saved_as_it_goes(saving):
    capture = saving.add(gzip.compress(b"asked"), GZIP)
    capture.request_is_whole = False
    assert len(saving.step()) == 1
    capture.request_is_whole = True
    saved = saving.step()[1]
    assert (saved.method, saved.url, saved.started) == ("POST", capture.url, capture.started)
    assert (bytes(saved.request), saved.status, saved.duration) == (b"asked", 0, 0)
    reply(capture, b"ab", b"c", headers=(("a", "1"),))
    saved = saving.step()[1]
    assert (saved.status, saved.response_headers, saved.response) == (200, (("a", "1"),), b"")
    capture.end()
    saved = saving.step()[1]
    assert saved.timed_chunks() == [(1, b"ab"), (2, b"c")]
    assert (saved.failure, saved.duration, saved.compressed) == (None, capture.duration, b"")
    assert (saving.saver._saving, saving.reports) == ([], [])


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        (b"data: 1\n\ndata: 2\n\n", b"data: 3\n"),
        (b"data: 1\r\n\r\n", b"da"),
        (b"", b"data: 1"),
        (b'[{"a": 1}', b',{"a"'),
    ],
)
def test_a_stream_is_saved_up_to_its_last_whole_event(saving, whole, part):
    reply(capture := saving.add(), whole + part)
    assert saving.step()[1].response == whole
    capture.chunks.append((2, b"!"))
    assert saving.step()[1].response == whole
    capture.end()
    expected = [(1, whole), (1, part), (2, b"!")]
    assert saving.step()[1].timed_chunks() == [chunk for chunk in expected if chunk[1]]


def test_a_key_is_removed_from_every_part_of_an_exchange(saving):
    capture = saving.add(b'"%s"' % KEY)
    reply(capture, gzip.compress(b'"%s"' % KEY), headers=(*GZIP, ("echo", KEY.decode())))
    capture.edits = (Edit("response", b'"%s"' % KEY),)
    capture.end(Failure("upstream-closed", KEY.decode()))
    saved = saving.step()[1]
    parts = [bytes(saved.request), saved.response, saved.edits[0].original]
    assert parts == [b'"[redacted:credential]"'] * 3
    assert (saved.failure.detail, saved.compressed) == ("[redacted:credential]", b"")
    assert KEY.decode() not in str((saved.request_headers, saved.response_headers))


def test_an_event_that_may_end_in_the_start_of_a_key_waits(saving):
    reply(saving.add(), b'data: {"delta": "%s"}\n\n' % KEY[:12])
    assert saving.step()[1].response == b""


def test_a_coded_reply_is_kept_both_ways_if_it_is_whole(saving):
    packed = gzip.compress(b"text")
    for chunks in ([packed[:5], packed[5:]], [packed[:-4]], [b"not gzip at all"]):
        reply(capture := saving.add(), *chunks, headers=GZIP)
        capture.end()
    saving.add(b"not gzip at all", GZIP).end()
    whole, cut, bad_reply, bad_request = saving.step()[1:]
    assert (whole.timed_chunks(), whole.compressed) == ([(2, b"text")], packed)
    assert (cut.response, cut.compressed) == (b"text", b"")
    assert bad_reply.failure.kind == bad_request.failure.kind == "undecodable"


def test_only_what_asks_a_model_is_saved(saving):
    saving.add(relevance="unrelated")
    reply(other := saving.add(b"{}", relevance="possible"), b"private")
    saving.add(b'{"model": "m", "prompt": "p"}', relevance="possible").end()
    assert [bytes(each.request) for each in saving.step()[1:]] == [b'{"model": "m", "prompt": "p"}']
    assert (list(other.chunks), saving.saver._saving) == ([], [])


def test_closing_saves_the_last_turns_of_a_socket(saving):
    upgrade, text = saving.add(), b'{"type":"response.create"}'
    upgrade.begin_response(101, ())
    upgrade.add_frames(bytes((0x81, 0x80 + len(text), 0, 0, 0, 0)) + text, from_client=True)
    upgrade.end()
    saving.saver.close()
    turn = load_session([saving.path]).exchanges[-1]
    assert (turn.method, bytes(turn.request), turn.failure.kind) == ("WS", text, "upstream-closed")
    assert saving.saver._writer._file.closed


def test_one_exchange_that_cannot_be_saved_costs_no_other(saving):
    saving.add("not bytes").end()
    saving.add(b"next").end()
    assert bytes(saving.step()[-1].request) == b"next"
    assert len(saving.step()) == 2
    assert saving.reports == [Notice("warning", "an exchange could not be saved: TypeError")]


def test_a_full_disk_is_reported_once_and_so_is_its_end(saving, monkeypatch):
    def refuse(_writer):
        raise OSError(28, "Disk full")

    with monkeypatch.context() as full:
        full.setattr(SessionWriter, "flush", refuse)
        saving.saver._save()
        saving.saver._save()
    assert len(saving.step()) == len(saving.step()) == 1
    monkeypatch.setattr(SessionWriter, "backlog", 1 << 30)
    saving.step()
    saving.add().end()
    assert len(saving.step()) == 1
    path = saving.path
    assert saving.reports == [
        Notice(
            "unsaved",
            f"cannot save to {path}: Disk full. Traffic still passes, and saving is retried",
        ),
        Notice("saved", f"saving to {path} works again, and nothing was lost"),
        Notice("unsaved", f"saving to {path} has stopped for good; traffic still passes"),
    ]


def test_an_overflow_process_has_its_exchanges_saved_under_new_ids(saving):
    overflow = Saver(Settings(inherited={"": 0}), (sent := []).append)
    capture = Capture("PUT", "http://b.test/", (("a", "1"),))
    capture.request, capture.request_is_whole = [b"asked"], True
    overflow.add(capture)
    reply(capture, b"data: 1\n\n")
    overflow._save()
    capture.end()
    overflow.close()
    assert list(map(type, sent)) == [SavedRequest, SavedReply, SavedReply]
    for each in sent:
        saving.saver.add_saved(each)
    own, saved = saving.step()
    assert (saved.method, saved.url, saved.request_headers) == ("PUT", capture.url, (("a", "1"),))
    assert (bytes(saved.request), saved.response, own.response) == (b"asked", b"data: 1\n\n", b"")
    assert (saved.started, saved.duration) == (capture.started, capture.duration)
    assert saving.saver._own_ids == {}


def test_the_file_is_begun_at_once_and_then_written_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_INTERVAL", 0.02)
    saving = Saving(path := tmp_path / "session")
    try:
        size = path.stat().st_size
        assert size > 0
        saving.add()
        eventually(lambda: path.stat().st_size > size)
    finally:
        saving.saver.close()


def test_with_no_file_nothing_piles_up():
    saver = Saver(Settings(), None)
    saver.add(Capture("GET", "", ()))
    saver.add_saved(SavedRequest(1, 0, "GET", "", (), b""))
    saver.close()
    assert [*saver._arrived, *saver._overflowed] == []
