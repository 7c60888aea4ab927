"""A provider on loopback that speaks all five dialects, and can be made to misbehave."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from inspector.dialects.detection import by_path
from inspector.dialects.replies import write_stream
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Reply, Text, Usage
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode
from inspector.rules.session import Session


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    head: tuple = ()
    """The header lines, in their order and spelling."""


def scripted_reply(turn):
    """One good call, then two in parallel of which one is bad, then the answer."""
    done = sum(len(step.message.results) for step in turn.step.backwards())
    if turn.request.previous_id:
        done += int(turn.request.previous_id.rpartition("_")[2])
    parts = {
        0: (Text("Let me look."), Call("call_one", "get_weather", {"city": "Oslo", "unit": "c"})),
        1: (
            Call("call_two", "get_weather", {"city": "Bergen", "unit": "kelvin"}),
            Call("call_three", "get_weather", {"city": "Tromsø", "unit": "c"}),
        ),
    }.get(done, (Text("It is mild."),))
    return Reply(
        id=f"resp_{done}",
        model=turn.model,
        parts=parts,
        stop="calls" if done < 2 else "end",
        usage=Usage(50, 0, 9),
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _body(self):
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"content_type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")

    def open_stream(self, **headers):
        self.send_response(200)
        for name, value in {
            "content_type": "text/event-stream",
            "transfer_encoding": "chunked",
            **headers,
        }.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_POST(self):
        self.body = self._body()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(
            Seen(self.command, self.path, headers, self.body, tuple(self.headers.items()))
        )
        with suppress(OSError):
            (self.server.behave or _Handler.follow_script)(self)

    do_GET = do_HEAD = do_POST

    def do_CONNECT(self):
        """As a proxy, it plays every host itself, so that no request leaves the machine."""
        self.server.tunnels.append(self.path)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.authority.issue_cert(self.path.rpartition(":")[0]).configure_cert(context)
        self.request = context.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def follow_script(self):
        if by_path(self.path) is None:
            self.answer(json.dumps({"path": self.path}).encode())
            return
        [turn] = Session.of(
            [Exchange(url=self.path, request=BodyPool().split(self.body))], check=False
        ).turns
        body = turn.dialect.write_reply(scripted_reply(turn))
        if not turn.request.stream:
            self.answer(encode(body))
            return
        self.open_stream()
        for chunk in (*write_stream(turn.dialect, body), b""):
            self.chunk(chunk)


class Provider(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, tls=None, authority=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen, self.tunnels, self.authority = [], [], authority
        self.behave = None
        """Set it to a function of the handler, to replace the script."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose in these tests."""
