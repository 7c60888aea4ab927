"""The recorder and the replay server under load, on loopback."""

import asyncio
import contextlib
import os
import socket
import ssl
import statistics
import subprocess
import time
from contextlib import asynccontextmanager

import trustme
from msgspec.structs import replace

from inspector import api
from inspector.model.body import Body
from inspector.model.jsontext import encode, loads
from inspector.proxy.tls import trust_variables
from inspector.storage.writer import save_session
from tests.benchmarks.measure import INSPECTOR, resident_megabytes, row, run, table
from tests.benchmarks.screen import Terminal
from tests.benchmarks.workloads import Script

_HOST = "api.anthropic.com"
"""Only ever asked of the recorder, whose upstream is the mock."""


async def _message(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    fields = dict(line.lower().split(b": ", 1) for line in head.split(b"\r\n")[1:-2])
    if b"content-length" in fields:
        return fields, await reader.readexactly(int(fields[b"content-length"]))
    pieces = []
    while size := int(await reader.readline(), 16):
        pieces.append((await reader.readexactly(size + 2))[:-2])
    await reader.readline()
    return fields, b"".join(pieces)


@asynccontextmanager
async def mock(exchanges, tls=None):
    async def serve(reader, writer):
        with contextlib.suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            while True:
                fields, _ = await _message(reader)
                writer.write(
                    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
                    b"transfer-encoding: chunked\r\n\r\n"
                )
                for _, chunk in exchanges[int(fields[b"x-turn"])].timed_chunks():
                    writer.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                    await asyncio.sleep(0)
                writer.write(b"0\r\n\r\n")
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls, backlog=512, limit=1 << 22)
    yield server.sockets[0].getsockname()[1]
    server.close()


async def drive(port, exchanges, numbers, *, think=0.0, tls=None, tunnel=False):
    """One connection. Returns the seconds that each turn took; every reply must arrive intact."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 22)
    if tunnel:
        writer.write(f"CONNECT {_HOST}:443 HTTP/1.1\r\nhost: {_HOST}:443\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")
    if tls:
        await writer.start_tls(tls, server_hostname=_HOST if tunnel else "127.0.0.1")
    times = []
    for number in numbers:
        body = bytes(exchanges[number].request)
        head = (
            f"POST /v1/messages HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\nx-api-key: "
            f"sk-ant-bench-0123456789abcdefghij\r\nx-turn: {number}\r\n"
            "content-type: application/json\r\ncontent-length: "
            f"{len(body)}\r\n\r\n"
        )
        start = time.perf_counter()
        writer.write(head.encode() + body)
        if (await _message(reader))[1] != exchanges[number].response:
            raise SystemExit(f"reply {number} was altered")
        times.append(time.perf_counter() - start)
        await asyncio.sleep(think)
    writer.close()
    return times


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@asynccontextmanager
async def serving(*command, on_screen=False):
    port = _free_port()
    words = [str(word).format(port=port) for word in command]
    if on_screen:
        terminal = Terminal(*words[1:])
        process = terminal.process
        asyncio.get_running_loop().add_reader(terminal.fd, os.read, terminal.fd, 1 << 16)
    else:
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            await asyncio.sleep(0.05)
        await asyncio.sleep(1.5)
        yield port, process.pid
    finally:
        if on_screen:
            asyncio.get_running_loop().remove_reader(terminal.fd)
            terminal.close()
        else:
            process.terminate()
            await asyncio.to_thread(process.wait)


def _record(upstream, *options):
    return INSPECTOR, "record", "--port", "{port}", "--upstream", upstream, *options


async def fan_out(port, exchanges, connections, first=0, **options):
    share, start = (len(exchanges) - first) // connections, time.perf_counter()
    await asyncio.gather(
        *(
            drive(port, exchanges, range(first + n * share, first + (n + 1) * share), **options)
            for n in range(connections)
        )
    )
    return share * connections / (time.perf_counter() - start)


async def modes(folder):
    """What the recorder adds when it decrypts, and with the app open."""
    loop, small = (
        list(Script("anthropic").coding_loop(150)),
        list(Script("anthropic").small_turns(3200)),
    )
    authority, server_tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server_tls)
    authority.cert_pem.write_to_path(folder / "mock.pem")
    os.environ["NODE_EXTRA_CA_CERTS"] = str(folder / "mock.pem")
    client_tls = ssl.create_default_context(cafile=trust_variables(os.environ, {})["SSL_CERT_FILE"])
    table(
        "Mode", "150-turn loop, direct", "Added", "64 connections, direct", "Through the recorder"
    )
    for name, secure, on_screen in (
        ("headless", False, False),
        ("TLS", True, False),
        ("app open", False, True),
    ):
        figures = []
        for exchanges in (loop, small):
            options = {"tls": client_tls} if secure else {}

            async def measure(port, exchanges=exchanges, **options):
                if exchanges is small:
                    return await fan_out(port, small, 64, **options)
                return 1000 * statistics.median(
                    await drive(port, loop, range(len(loop)), think=0.02, **options)
                )

            async with mock(exchanges, server_tls if secure else None) as upstream:
                direct = await measure(upstream, **options)
                async with serving(
                    *_record(f"http{'s' * secure}://127.0.0.1:{upstream}"), on_screen=on_screen
                ) as (port, _):
                    figures += direct, await measure(port, **options, tunnel=secure)
        row(
            name,
            f"{figures[0]:.2f} ms",
            f"{figures[1] - figures[0]:.2f} ms",
            f"{figures[2]:,.0f} turns/s",
            f"{figures[3] / figures[2]:.2f} of that",
        )


async def soak(folder):
    exchanges, path = list(Script("anthropic").small_turns(10_000)), folder / "soak.session"
    table("Turns so far, over 200 connections", "Memory of both processes")
    async with (
        mock(exchanges) as upstream,
        serving(*_record(f"http://127.0.0.1:{upstream}", "-o", path)) as (port, pid),
    ):
        for done in range(0, 10_000, 2000):
            await asyncio.gather(
                *(drive(port, exchanges, range(n, n + 10)) for n in range(done, done + 2000, 10))
            )
            await asyncio.sleep(2)
            row(f"{done + 2000:,}", f"{resident_megabytes(pid):.0f} MB")
    saved, sent = (
        {(bytes(e.request), e.response) for e in each}
        for each in (api.load(path).exchanges, exchanges)
    )
    print(f"\n{len(saved & sent):,} of {len(sent):,} turns are in the file, byte for byte.")


async def replay(folder):
    exchanges = list(Script("anthropic").small_turns(3200))
    path, har = save_session(exchanges, folder / "replay.session"), folder / "replay.har"
    servers = {"inspector": (INSPECTOR, "replay", path, "--port", "{port}")}
    if mitmdump := os.environ.get("MITMDUMP"):
        run(INSPECTOR, "export", path, "-o", har)
        # mitmproxy keys on the scheme, and must not dial an upstream before it has looked.
        har.write_text(
            har.read_text(encoding="utf-8").replace(f"https://{_HOST}", "http://127.0.0.1:9"),
            encoding="utf-8",
        )
        settings = (
            "connection_strategy=lazy",
            "server_replay_extra=kill",
            "server_replay_refresh=false",
            f"confdir={folder}",
        )
        servers["mitmproxy"] = (
            mitmdump,
            "-q",
            "--mode",
            "reverse:http://127.0.0.1:9",
            "--listen-host",
            "127.0.0.1",
            "-p",
            "{port}",
            "--server-replay",
            har,
            *(w for s in settings for w in ("--set", s)),
        )
    table("Replay of 3,200 turns", "1 connection", "32 connections")
    reordered = [
        replace(e, request=Body(encode(loads(bytes(e.request)), sort=True))) for e in exchanges
    ]
    runs = [(name, command, exchanges) for name, command in servers.items()]
    runs.append(("inspector, keys reordered", servers["inspector"], reordered))
    for name, command, requests in runs:
        rates = []
        for connections in (1, 32):
            async with serving(*command) as (port, _):
                rates.append(f"{await fan_out(port, requests, connections):,.0f} turns/s")
        row(name, *rates)
