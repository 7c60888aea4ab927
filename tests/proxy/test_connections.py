"""What works over a direct connection works through the recorder, and ends cleanly."""

import gzip
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import zlib
from compression import zstd

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import api
from inspector.proxy.framing import BodyFramer
from inspector.proxy.wire import parse_head
from inspector.storage.codings import Decoder
from tests.proxy.test_recorder import BODY, HEAD, dialled, posix
from tests.support.running import INSPECTOR, eventually, inspector, recording
from tests.support.traffic import DEMO, problems

REPLY = b'{"type":"message","content":[{"type":"text","text":"Hello"}],"stop_reason":"end_turn"}'
CHUNKED = b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n"


def chunked(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in (*pieces, b""))


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def raw_deflate(data):
    return zlib.compress(data, wbits=-zlib.MAX_WBITS)


@pytest.mark.parametrize("half_closed", [False, True])
def test_pipelined_requests_are_each_forwarded_and_recorded(provider, half_closed):
    provider.behave = lambda handler: handler.answer(REPLY)
    last = HEAD + (b"\r\n" if half_closed else b"connection: close\r\n\r\n") + BODY
    probe = b"HEAD /v1/models HTTP/1.1\r\nhost: localhost\r\n\r\n"
    with recording(provider.url) as recorder, dialled(recorder) as client:
        client.sendall(CHUNKED + chunked(BODY[:9], BODY[9:]) + probe + last)
        if half_closed:
            client.shutdown(socket.SHUT_WR)
        received = read_all(client)
        session = recorder.session()
    assert received.startswith(b"HTTP/1.1 200") and received.count(b"HTTP/1.1 200") == 3
    assert [seen.headers["host"] for seen in provider.seen] == [provider.url[7:]] * 3
    assert [(bytes(t.exchange.request), t.exchange.response) for t in session.turns] == [
        (BODY, REPLY)
    ] * 2


def test_a_client_that_gave_up_is_told_from_a_half_closed_one(provider):
    def late(handler):
        time.sleep(0.4)
        handler.answer(REPLY)

    provider.behave = late
    with recording(provider.url) as recorder:
        with dialled(recorder) as client:
            client.sendall(HEAD + b"\r\n" + BODY)
            client.shutdown(socket.SHUT_WR)
            assert read_all(client).startswith(b"HTTP/1.1 200 OK\r\n")
        with dialled(recorder) as client:
            client.sendall(HEAD + b"\r\n" + BODY)
            eventually(lambda: len(provider.seen) == 2)
        time.sleep(0.6)
        found = problems(recorder.session())
    assert [(f.turn, f.rule, f.severity) for f in found] == [(2, "transport-failure", "warning")]


@given(
    st.lists(st.sampled_from([b"a", b"\r\n\r\n", b"0\r\n\r\n", b"\n", b"x" * 40]), max_size=6),
    st.sampled_from([b"", b"x-sum: 1\r\n"]),
    st.integers(1, 30),
)
def test_a_chunked_body_ends_at_its_own_last_byte_however_it_is_cut(pieces, trailer, size):
    wire, content = chunked(*pieces)[:-2] + trailer + b"\r\n", []
    data, framer = wire + b"GET / HTTP/1.1\r\n\r\n", BodyFramer(parse_head(CHUNKED), content.append)
    taken = b""
    while not framer.done:
        taken += framer.feed(data[len(taken) : len(taken) + size])[0]
    assert (taken, b"".join(content)) == (wire, b"".join(pieces))


@given(
    st.sampled_from(
        [
            ("gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
            ("gzip", lambda data: gzip.compress(data) + b"\0\0"),
            ("deflate", raw_deflate),
            ("deflate", zlib.compress),
            ("zstd", lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:])),
            ("deflate, GZIP", lambda data: gzip.compress(raw_deflate(data))),
        ]
    ),
    st.integers(1, 200),
)
def test_every_form_of_a_coding_is_decoded_however_it_is_cut(form, size):
    data, decoder = form[1](REPLY), Decoder((("Content-Encoding", form[0]),))
    decoded = b"".join(decoder.feed(data[at : at + size]) for at in range(0, len(data), size))
    assert (decoded, decoder.failure) == (REPLY, None)


@pytest.mark.parametrize(
    "head",
    [
        b"POST / HTTP/1.1\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\n",
        b"POST / HTTP/1.1\r\ncontent-length: 1\r\ntransfer-encoding: chunked\r\n\r\n",
        b"POST / HTTP/1.1\r\ncontent-length: -1\r\n\r\n",
        b"SSH-2.0\r\n\r\n",
    ],
)
def test_a_head_with_no_clear_length_is_refused(head):
    with pytest.raises(ValueError, match="request"):
        parse_head(head)


MANY = """
import os, socket, sys
port, request = int(os.environ["HTTP_PROXY"].rpartition(":")[2]), sys.stdin.buffer.read()
clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(300)]
for client in clients:
    client.sendall(request)
print(sum(client.recv(9999).startswith(b"HTTP/1.1 200") for client in clients))
"""


@posix
def test_as_many_connections_as_the_client_may_open_are_open_at_once(provider, tmp_path):
    import resource

    everyone = threading.Barrier(300, timeout=60)

    def together(handler):
        everyone.wait()
        handler.answer(REPLY)

    provider.behave = together
    run = inspector(
        *("record", "--upstream", provider.url, "-o", tmp_path / "s"),
        *("--", sys.executable, "-c", MANY),
        stdin=HEAD + b"\r\n" + BODY,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (320, 320)),
    )
    assert run.stdout == "300\n"
    assert [bytes(t.exchange.request) for t in api.load(tmp_path / "s").turns] == [BODY] * 300


@posix
def test_the_command_inherits_our_descriptors():
    command = " ".join(INSPECTOR) + " record -- cat <(echo inherited)"
    run = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "inherited\n")


TREE = (
    "stty raw -echo 2> /dev/null; (setsid sleep 987 & echo $! >> pids); "
    "(trap '' TERM HUP; exec sleep 987) & echo $! >> pids; env -i sleep 987 & echo $! >> pids; wait"
)


@pytest.mark.skipif(sys.platform != "linux", reason="uses setsid and a pseudo-terminal")
@pytest.mark.parametrize("how", ["headless", "app", "quit"])
def test_ending_the_recorder_ends_the_whole_tree_and_restores_the_terminal(tmp_path, how):
    import termios

    ours, theirs = os.openpty()
    modes, shown = termios.tcgetattr(theirs), bytearray()
    arguments = ["record", *["--headless"] * (how == "headless"), "--", "sh", "-c", TREE]
    process = subprocess.Popen(
        ["setsid", "--ctty", *INSPECTOR, *arguments],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
    )

    def shows(text):
        while select.select([ours], [], [], 0.02)[0]:
            shown.extend(os.read(ours, 65536))
        return text in shown

    def pids():
        return [*map(int, path.read_text().split())] if (path := tmp_path / "pids").exists() else []

    eventually(lambda: shows(b"recording") and len(pids()) == 3)
    if how == "quit":
        os.write(ours, b"q")
        eventually(lambda: shows(b"Stop it and quit?"))
        os.write(ours, b"y")
    else:
        process.terminate()
    eventually(lambda: shows(b"") and process.poll() is not None)
    assert termios.tcgetattr(theirs) == modes
    assert shows(b"") and shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l")
    assert process.returncode == 128 + signal.SIGTERM

    def runs(pid):
        return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    eventually(lambda: not any(map(runs, pids())))


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full")
@pytest.mark.parametrize("redirect", ["> /dev/full", ">&-"])
@pytest.mark.parametrize("command", [f"export {DEMO}", f"check {DEMO}", "rules", "--help"])
def test_output_that_cannot_be_written_is_one_line_and_status_2(command, redirect):
    line = f"{' '.join(INSPECTOR)} {command} {redirect}"
    run = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
    assert run.returncode == 2
    assert run.stderr.startswith("inspector: cannot write to standard output: ")
    assert run.stderr.count("\n") == 1


@posix
def test_a_reader_that_has_gone_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run([*INSPECTOR, "export", DEMO], stdout=writing, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full")
def test_messages_that_cannot_be_written_do_not_stop_a_recording(provider, tmp_path):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [*INSPECTOR, "record", "--upstream", provider.url, "-o", tmp_path / "s"]
        process = subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, stderr=full)
    with process:
        url = process.stdout.readline().decode().partition("=")[2].strip()
        httpx.post(url.removesuffix("/_openai/v1") + "/v1/messages", content=BODY)
        process.terminate()
    assert (process.returncode, len(api.load(tmp_path / "s").turns)) == (0, 1)
