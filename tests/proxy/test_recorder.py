import gzip
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import zlib
from compression import zstd
from pathlib import Path

import brotli
import httpx
import pytest
from websockets.sync.client import connect
from websockets.sync.server import serve

from inspector import api
from inspector.dialects import DIALECTS
from inspector.dialects.replies import write_stream
from inspector.model.errors import MAX_BODY_BYTES, InspectorError
from inspector.model.jsontext import dumps, encode
from inspector.proxy.messages import Settings
from inspector.proxy.routes import Routes, exported_base_urls, parse_upstreams
from inspector.storage.folders import sessions_folder
from tests.support.running import INSPECTOR, eventually, inspector, recording
from tests.support.traffic import loop, problems, rules

TURN = loop("anthropic", stream=True)[0]
BODY, EVENTS = encode(TURN.request), write_stream(DIALECTS["anthropic"], TURN.reply)
HEAD = b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n" % len(BODY)
KEY = "Zq7secretK3y9Value2Xw8Lm"
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or limits")


def post(recorder, content=BODY, path="/v1/messages", **options):
    return httpx.post(recorder.url + path, content=content, timeout=20, **options)


def dialled(recorder):
    return socket.create_connection(("127.0.0.1", recorder.settings.port), timeout=20)


def read_until(connection, wanted):
    data = b""
    while wanted not in data:
        data += (piece := connection.recv(65536))
        assert piece, data
    return data


def on_disk(path):
    return zstd.ZstdDecompressor().decompress(Path(path).read_bytes())


def saved_turns(path):
    try:
        return api.load(path).turns
    except InspectorError:
        return []


def test_each_event_reaches_the_client_before_the_next_is_sent(provider):
    received = threading.Semaphore(0)

    def in_lockstep(handler):
        handler.open_stream()
        for event in EVENTS:
            handler.chunk(event)
            assert received.acquire(timeout=20)
        handler.chunk(b"")

    provider.behave = in_lockstep
    with recording(provider.url) as recorder, dialled(recorder) as client:
        client.sendall(HEAD + b"X-Odd-Case: kept\r\n\r\n" + BODY)
        for event in EVENTS:
            read_until(client, event)
            received.release()
        read_until(client, b"0\r\n\r\n")
        [turn] = recorder.session().turns
    assert [data for _, data in turn.exchange.timed_chunks()] == EVENTS
    assert (provider.seen[0].body, provider.seen[0].headers["x-odd-case"]) == (BODY, "kept")


@pytest.mark.parametrize("size", [1, 7, 64])
def test_a_stream_gives_the_same_result_however_its_bytes_are_cut(provider, size):
    data = b"".join(EVENTS).replace(b"Cit", "Ç🌦".encode())

    def in_pieces(handler):
        handler.open_stream()
        for start in range(0, len(data), size):
            handler.chunk(data[start : start + size])
            time.sleep(0.3 * size / len(data))
        handler.chunk(b"")

    provider.behave = in_pieces
    with recording(provider.url) as recorder:
        assert post(recorder).content == data
        [turn] = recorder.session().turns
    assert (turn.exchange.response, turn.reply.calls[0].arguments) == (data, {"city": "Ç🌦y a"})


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("br", brotli.compress),
        ("zstd", zstd.compress),
    ],
)
def test_compressed_bodies_pass_as_they_are_and_are_decoded_for_viewing(provider, coding, compress):
    request, reply = compress(BODY), compress(encode(TURN.reply))
    provider.behave = lambda handler: handler.answer(reply, content_encoding=coding)
    with recording(provider.url) as recorder:
        with httpx.stream(
            "POST",
            recorder.url + "/v1/messages",
            content=request,
            headers={"content-encoding": coding},
        ) as response:
            assert b"".join(response.iter_raw()) == reply
        [turn] = recorder.session().turns
    assert provider.seen[0].body == request
    assert (bytes(turn.exchange.request), turn.exchange.compressed, len(turn.reply.calls)) == (
        BODY,
        reply,
        1,
    )


def test_a_decompression_bomb_passes_and_is_not_kept(provider):
    bomb = zstd.compress(bytes(MAX_BODY_BYTES + 1))
    provider.behave = lambda handler: handler.answer(bomb, content_encoding="zstd")
    with recording(provider.url) as recorder:
        with httpx.stream("POST", recorder.url + "/v1/messages", content=BODY) as response:
            assert b"".join(response.iter_raw()) == bomb
        [finding] = problems(recorder.session())
    assert "over the limit of 128 MiB" in finding.message


def test_chunked_uploads_head_and_unknown_routes_share_one_connection(provider):
    with recording(provider.url) as recorder, httpx.Client(base_url=recorder.url) as client:
        assert client.post("/v1/messages", content=iter([BODY[:10], BODY[10:]])).content
        assert client.head("/health").status_code == 200
        assert client.get("/_openai/v1/models?limit=2").json() == {"path": "/v1/models?limit=2"}
        upgrade = {
            "upgrade": "h2c",
            "connection": "Upgrade, HTTP2-Settings",
            "http2-settings": "AA",
        }
        assert client.post("/v1/messages", content=BODY, headers=upgrade).status_code == 200
        session = recorder.session()
    assert [exchange.method for exchange in session.exchanges] == ["POST", "HEAD", "GET", "POST"]
    assert [bytes(turn.exchange.request) for turn in session.turns] == [BODY, BODY]
    assert problems(session) == []


def test_expect_100_continue(provider):
    with recording(provider.url) as recorder, dialled(recorder) as client:
        client.sendall(HEAD + b"expect: 100-continue\r\n\r\n")
        assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 100")
        client.sendall(BODY)
        read_until(client, b"0\r\n\r\n")
        assert recorder.session().turns[0].exchange.status == 200


@pytest.mark.parametrize("compression", [None, "deflate"])
def test_responses_over_websocket_are_turns(compression):
    turns = loop("openai-responses")
    turns[1].request |= {
        "previous_response_id": turns[0].reply["id"],
        "input": turns[1].history[-1:],
    }

    def answer(connection):
        for turn, _ in zip(turns, connection, strict=False):
            for _, event in DIALECTS["openai-responses"].unfold(turn.reply):
                connection.send(dumps(event))

    with serve(answer, "127.0.0.1", 0, compression=compression) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with recording(f"http://127.0.0.1:{server.socket.getsockname()[1]}") as recorder:
            with connect(
                f"ws://{recorder.address}/v1/responses", compression=compression
            ) as client:
                for turn in turns[:2]:
                    client.send(dumps({"type": "response.create", **turn.request}))
                    while json.loads(client.recv(20))["type"] != "response.completed":
                        pass
            session = recorder.session()
    assert [len(turn.reply.calls) for turn in session.turns] == [1, 2]
    assert (session.findings, session.turns[1].parent.number) == ([], 1)


def test_a_refused_connection_is_a_502_in_the_providers_shape():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with recording(f"http://127.0.0.1:{unused.getsockname()[1]}") as recorder:
            response = post(recorder, BODY[:-1] + b" " * 3_000_000 + b"}")
            session = recorder.session()
    assert (response.status_code, response.json()["type"]) == (502, "error")
    assert response.json()["error"]["message"].startswith("inspector (recorder): cannot connect")
    assert rules(session) == ["transport-failure"]


def test_a_reset_mid_stream_reaches_the_client_and_the_part_is_saved(provider):
    def reset(handler):
        handler.open_stream()
        handler.chunk(b"".join(EVENTS[:3]))
        time.sleep(0.2)
        handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(handler.connection.detach())

    provider.behave = reset
    with recording(provider.url) as recorder:
        with pytest.raises(httpx.ReadError, match="reset"):
            post(recorder)
        session = recorder.session()
    assert session.turns[0].exchange.response == b"".join(EVENTS[:3])
    assert [(f.rule, f.severity) for f in problems(session)] == [("transport-failure", "error")]


@pytest.mark.parametrize(
    ("sent", "expected"), [(2, [("transport-failure", "warning")]), (len(EVENTS), [])]
)
def test_a_client_that_hangs_up_is_a_fault_only_before_the_closing_event(provider, sent, expected):
    upstream_saw_it = threading.Event()

    def stall(handler):
        handler.open_stream()
        handler.chunk(b"".join(EVENTS[:sent]))
        handler.rfile.read(1)
        upstream_saw_it.set()

    provider.behave = stall
    with recording(provider.url) as recorder:
        with dialled(recorder) as client:
            client.sendall(HEAD + b"\r\n" + BODY)
            read_until(client, EVENTS[sent - 1])
        assert upstream_saw_it.wait(20)
        assert [(f.rule, f.severity) for f in problems(recorder.session())] == expected


def test_a_slow_reader_holds_the_upstream_back_and_gets_everything(provider):
    written, total = [], 900

    def flood(handler):
        handler.open_stream(content_type="application/octet-stream")
        for _ in range(total):
            handler.chunk(bytes(65536))
            written.append(1)
        handler.chunk(b"")

    provider.behave = flood
    with (
        recording(provider.url) as recorder,
        httpx.stream("GET", recorder.url + "/file") as response,
    ):
        time.sleep(0.7)
        assert 0 < len(written) < total
        assert sum(map(len, response.iter_raw())) == total * 65536


def test_no_credential_reaches_the_file(provider):
    secrets = [f"{KEY}{n}" for n in range(7)]
    servers = [
        {
            "type": "url",
            "name": "m",
            "url": f"https://mcp.example/?token={secrets[3]}",
            "authorization_token": secrets[4],
        }
    ]
    body = TURN.request | {"mcp_servers": servers, "system": f"Your key is {secrets[0]}"}

    def echo(handler):
        if "oauth" in handler.path:
            handler.answer(encode({"access_token": secrets[6]}))
            return
        handler.open_stream(set_cookie=f"session={secrets[5]}; Path=/")
        handler.chunk(
            EVENTS[0]
            + b'data: {"type":"content_block_start","index":0,"content_block":{"type":"text"}}\n\n'
        )
        for piece in ("It is ", secrets[0][:9], secrets[0][9:], secrets[4]):
            delta = {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "text_delta", "text": piece},
            }
            handler.chunk(b"data: %s\n\n" % encode(delta))
            time.sleep(0.15)
        handler.chunk(b"")

    provider.behave = echo
    with recording(provider.url) as recorder:
        headers = {"x-api-key": secrets[0], "X-Custom-Auth": f"Bearer {secrets[1]}"}
        assert (
            secrets[4]
            in post(recorder, encode(body), f"/v1/messages?key={secrets[2]}", headers=headers).text
        )
        post(recorder, f"refresh_token={secrets[6]}", "/oauth/token")
        [turn] = recorder.session().turns
    assert json.loads(provider.seen[0].body) == body
    assert KEY[:9].encode() not in on_disk(recorder.path) and KEY[9:].encode() not in on_disk(
        recorder.path
    )
    assert turn.reply.text == "It is [redacted:credential][redacted:credential]"


def test_a_stand_in_key_that_is_a_word_stays_in_bodies(provider):
    body = BODY.replace(b"Weather?", b"Is ollama running?")
    with recording(provider.url) as recorder:
        post(recorder, body, headers={"authorization": "Bearer ollama"})
        assert bytes(recorder.session().turns[0].exchange.request) == body


@pytest.mark.parametrize(
    "headers", [{"origin": "https://page.example"}, {"host": "page.example"}, {"origin": "null"}]
)
def test_a_web_page_is_refused_unless_allowed(provider, headers):
    with recording(provider.url) as recorder:
        assert (post(recorder, headers=headers).status_code, provider.seen) == (403, [])
    with recording(provider.url, allowed_origins=tuple(headers.values())) as recorder:
        assert post(recorder, headers=headers).status_code == 200


def test_with_a_token_both_modes_need_it_and_it_is_not_saved(provider):
    with recording(provider.url, token=KEY) as recorder:
        assert post(recorder).status_code == 403
        assert httpx.get(provider.url, proxy=recorder.url).status_code == 407
        assert provider.seen == []
        variables = recorder.variables("both")
        assert (
            httpx.post(variables["ANTHROPIC_BASE_URL"] + "/v1/messages", content=BODY).status_code
            == 200
        )
        assert httpx.get(provider.url, proxy=variables["HTTPS_PROXY"]).status_code == 200
    assert KEY.encode() not in on_disk(recorder.path) and KEY not in str(provider.seen)


@pytest.mark.parametrize(
    ("upstreams", "path", "headers", "expected"),
    [
        ([], "/_openai/v1/models", {}, "https://api.openai.com/v1/models"),
        ([], "/v1/models", {"anthropic-version": "1"}, "https://api.anthropic.com/v1/models"),
        (
            [],
            "/v1/models/m:generateContent",
            {},
            "https://generativelanguage.googleapis.com/v1/models/m:generateContent",
        ),
        (
            [],
            "/v1/projects/p/locations/us-east5/publishers/x",
            {},
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/x",
        ),
        ([], "/unknown", {"authorization": "Bearer other"}, None),
        (
            ["openai=http://localhost:11434"],
            "/v1/chat/completions",
            {},
            "http://localhost:11434/v1/chat/completions",
        ),
        (
            ["openai=https://openrouter.ai/api/v1/"],
            "/_openai/v1/responses",
            {},
            "https://openrouter.ai/api/v1/responses",
        ),
        (
            ["azure=https://x.openai.azure.com"],
            "/_azure/openai/v1/responses",
            {},
            "https://x.openai.azure.com/openai/v1/responses",
        ),
        (
            ["http://localhost:8000/v1"],
            "/_openai/v1/responses",
            {},
            "http://localhost:8000/v1/responses",
        ),
    ],
)
def test_routes(upstreams, path, headers, expected):
    everything, named = parse_upstreams(upstreams)
    exported = exported_base_urls({"OPENAI_BASE_URL": "http://127.0.0.1:8787/_openai/v1"}, 1)
    route = Routes(Settings(upstream=everything, upstreams=named, exported=exported)).addressed(
        path, tuple(headers.items())
    )
    assert (route and "".join(map(str, route))) == expected


def start(provider, *arguments, **options):
    command = [
        *INSPECTOR,
        "record",
        "--upstream",
        provider.url,
        "--port",
        "0",
        *map(str, arguments),
    ]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def base_url(process):
    return process.stdout.readline().partition("=")[2].strip().removesuffix("/_openai/v1")


@posix
def test_after_kill_9_what_ended_half_a_second_earlier_is_there(provider):
    with start(provider, start_new_session=True) as process:
        url = base_url(process)
        for _ in range(20):
            httpx.post(url + "/v1/messages", content=BODY)
        time.sleep(0.5)
        os.killpg(process.pid, signal.SIGKILL)
    [path] = sessions_folder().iterdir()
    assert [turn.reply.complete for turn in api.load(path).turns] == [True] * 20
    assert path.stat().st_mode & 0o777 == 0o600


@posix
def test_a_full_disk_is_loud_and_the_traffic_passes(provider, tmp_path):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    with start(
        provider,
        "-o",
        tmp_path / "s",
        preexec_fn=small_disk,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    ) as process:
        url = base_url(process)
        for _ in range(5):
            assert (
                httpx.post(
                    url + "/v1/messages",
                    content=BODY.replace(b"Weather?", os.urandom(2000).hex().encode()),
                ).status_code
                == 200
            )
            time.sleep(0.15)
        process.terminate()
        errors = process.communicate()[1]
    assert "cannot save to" in errors and "is incomplete" in errors
    assert process.returncode == 2


@posix
def test_signals_output_and_exit_status_pass_through(provider):
    script = (
        "import signal,sys,time; signal.signal(15, lambda *_: sys.exit(7)); print('ready', "
        "flush=True); time.sleep(60)"
    )
    with start(provider, "--", sys.executable, "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        assert process.stderr.readline().startswith("recording on")
        time.sleep(0.2)
        process.terminate()
        assert "no traffic arrived" in process.communicate()[1]
    assert (process.returncode, list(sessions_folder().iterdir())) == (7, [])


def test_a_session_can_be_read_while_it_is_recorded(provider):
    with recording(provider.url) as recorder:
        post(recorder)
        assert eventually(lambda: [turn for turn in saved_turns(recorder.path) if turn.reply.calls])


def test_a_busy_port_an_existing_file_and_a_missing_command_are_named(provider, tmp_path):
    record = "record", "--upstream", provider.url
    busy = inspector(*record, "--port", provider.server_port)
    assert (busy.returncode, busy.stderr) == (
        2,
        f"inspector: port {provider.server_port} is busy; choose another with --port\n",
    )
    (kept := tmp_path / "kept").write_text("mine")
    assert "never overwritten" in inspector(*record, "-o", kept, "--", "true").stderr
    assert inspector(*record, "--", "no-such-command").returncode == 127
    assert (kept.read_text(), list(sessions_folder().iterdir())) == ("mine", [])
