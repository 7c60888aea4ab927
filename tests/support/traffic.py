"""Scripted loops, in any dialect, as plain data that a test can break."""

import copy
from array import array
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from inspector.dialects import DIALECTS
from inspector.dialects.replies import write_stream
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Reply, Request, Result, Text, Tool, Toolset, Usage
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode
from inspector.rules.session import Session
from inspector.storage.writer import save_session

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "sessions" / "demo.jsonl"
CORPUS = ROOT.parent / "shared" / "corpus"
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"type": "string", "enum": ["c", "f"]}},
    "required": ["city"],
    "additionalProperties": False,
}
WEATHER = Tool(name="get_weather", description="The forecast.", schema=SCHEMA)


@dataclass
class Turn:
    dialect: str
    request: dict
    reply: object
    """A body, or the bytes of one."""
    status: int = 200
    url: str | None = None
    stream: bool = False
    headers: tuple = ()

    @property
    def history(self):
        return next(
            self.request[key] for key in ("messages", "contents", "input") if key in self.request
        )

    def exchange(self, pool, started=0.0):
        dialect = DIALECTS[self.dialect]
        chunks = (
            [self.reply]
            if isinstance(self.reply, bytes)
            else write_stream(dialect, self.reply)
            if self.stream
            else [encode(self.reply)]
        )
        return Exchange(
            url=dialect.url(dialect.default_model, self.stream) if self.url is None else self.url,
            request_headers=self.headers,
            request=pool.split(encode(self.request)),
            started=1_800_000_000 + started,
            status=self.status,
            received=b"".join(chunks),
            chunks=array(
                "q",
                (
                    n
                    for i, c in enumerate(chunks)
                    for n in (200_000 + 500_000 * i // len(chunks), len(c))
                ),
            ),
            duration=0.75,
        )


def weather_call(label, **arguments):
    return Call(f"call_{label}_0123456789", "get_weather", arguments or {"city": f"City {label}"})


def loop(
    dialect,
    rounds=None,
    *,
    prompt="Weather?",
    tools=(WEATHER,),
    stream=False,
    results=None,
    **settings,
):
    """A valid loop. Each round is a reply's parts, and the last reply is text."""
    if rounds is None:
        rounds = [[weather_call("a")], [weather_call("b"), weather_call("c")]]
    writer = DIALECTS[dialect]
    model = writer.default_model
    body = writer.write_request(
        Request(model=model, toolset=Toolset(tuple(tools)), stream=stream, **settings)
    )
    history = Turn(dialect, body, None).history
    history += writer.write_messages("user", [Text(prompt)])
    turns = []
    for number, parts in enumerate([*rounds, [Text("It is mild.")]]):
        calls = [part for part in parts if isinstance(part, Call)]
        reply = Reply(
            id=f"reply_{crc32(repr((prompt, parts)).encode())}_{number}",
            model=model,
            parts=tuple(parts),
            stop="calls" if calls else "end",
            usage=Usage(100, 20, 10),
        )
        turns.append(
            Turn(
                dialect,
                copy.deepcopy(body),
                copy.deepcopy(writer.write_reply(reply)),
                stream=stream,
            )
        )
        history += writer.write_messages("assistant", parts)
        answers = [
            (results or {}).get(c.id) or Result(c.id, c.name, (Text(f"Result {c.id}"),))
            for c in calls
        ]
        history += writer.write_messages("user", answers or [Text("Go on.")])
    return turns


def exchanges(turns):
    pool = BodyPool()
    return [turn.exchange(pool, number) for number, turn in enumerate(turns)]


def analyse(turns, profile=None):
    session = Session.of(exchanges(turns), profile)
    assert session.problems == []
    return session


def problems(session):
    return [finding for finding in session.ordered_findings() if finding.severity != "note"]


def rules(session):
    return [finding.rule for finding in problems(session)]


def save(turns, path):
    return str(save_session(exchanges(turns), path))
