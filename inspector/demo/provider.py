"""A provider on loopback that streams the script, and rejects what the real ones reject."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from inspector.analysis.turn import Turn
from inspector.demo.script import LOOPS
from inspector.dialects.replies import write_stream
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Reply, Usage
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode
from inspector.rules.history import ORPHAN_RESULT
from inspector.rules.reasoning import THOUGHT_SIGNATURE
from inspector.rules.session import Session

_REJECTIONS = {
    ORPHAN_RESULT.id: "Invalid parameter: 'tool_call_id' not found in 'tool_calls'.",
    THOUGHT_SIGNATURE.id: "Function call is missing a thought_signature in functionCall parts.",
}


def _reply(turn: Turn) -> Reply:
    loop = next(loop for loop in LOOPS if loop.dialect == turn.dialect.name)
    index = sum(step.message.role == "assistant" for step in turn.step.backwards())
    parts = loop.replies[index]
    return Reply(
        id=f"scripted_{turn.dialect.provider}_{index + 1}",
        model=loop.model,
        parts=parts,
        stop="calls" if isinstance(parts[-1], Call) else "end",
        usage=Usage(turn.exchange.request.size // 4, 192 if index else 0, 24 * len(parts)),
    )


@contextmanager
def scripted_provider(pause: float) -> Iterator[str]:
    """Yields its origin. `pause` is the seconds between stream events."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            session = Session.of([Exchange(url=self.path, request=BodyPool().split(body))])
            [turn] = session.turns
            rejections = [_REJECTIONS[f.rule] for f in session.findings if f.rule in _REJECTIONS]
            if rejections:
                status, media_type = 400, "application/json"
                chunks = [encode(turn.dialect.write_error(status, rejections[0]))]
            else:
                status, media_type = 200, "text/event-stream"
                chunks = write_stream(turn.dialect, turn.dialect.write_reply(_reply(turn)))
            time.sleep(6 * pause)
            self.send_response_only(status)
            self.send_header("content-type", media_type)
            self.end_headers()
            with suppress(OSError):
                for chunk in chunks:
                    self.wfile.write(chunk)
                    time.sleep(pause)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
