"""Scripted sessions of the sizes that users bring."""

import random
from array import array
from base64 import b64encode

from msgspec.structs import replace

from inspector.dialects import DIALECTS
from inspector.dialects.replies import write_stream
from inspector.model.body import BodyPool
from inspector.model.canonical import (
    Call,
    Media,
    Reply,
    Request,
    Result,
    Text,
    Tool,
    Toolset,
    Usage,
)
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode

_HEADERS = (
    ("content-type", "application/json"),
    ("user-agent", "scripted-agent/1.0"),
    ("authorization", "[redacted:credential]"),
    *((f"x-sdk-{name}", "value") for name in ("lang", "os", "arch", "runtime", "retry")),
)


class Script:
    def __init__(self, dialect, seed=11):
        self.dialect, self.chance, self.pool = DIALECTS[dialect], random.Random(seed), BodyPool()
        letters = "etaoinshrdlucmfwypvbgk"
        self.words = [
            "".join(self.chance.choices(letters, k=self.chance.randint(2, 9))) for _ in range(6000)
        ]
        self.words += ['"quoted"', "a\n    b", "naïve", "{}"] * 60
        self.clock = 1_800_000_000.0

    def prose(self, words):
        return " ".join(self.chance.choices(self.words, k=words))

    def tools(self, count, words=60):
        def schema():
            properties = {
                "path": {"type": "string", "description": self.prose(words // 4)},
                "limit": {"type": "integer", "minimum": 1},
            }
            return {
                "type": "object",
                "properties": properties,
                "required": ["path"],
                "additionalProperties": False,
            }

        return tuple(
            Tool(name=f"tool_{n}", description=self.prose(words), schema=schema())
            for n in range(count)
        )

    def conversation(self, turns, tools, result, *, system=0, width=1, said=12):
        """Streamed turns. The last call of the last turn breaks its schema."""
        dialect, model = self.dialect, self.dialect.default_model
        prompt = (Text(self.prose(system)),) if system else ()
        request = Request(
            model=model, system=prompt, toolset=Toolset(tools), stream=True, max_tokens=4096
        )
        body = dialect.write_request(request)
        envelope = self.pool.assemble(body, dialect.history_at(body), None)
        history = self.pool.extend(
            None, map(encode, dialect.write_messages("user", [Text(self.prose(15))]))
        )
        for number in range(1, turns + 1):
            calls = [
                Call(
                    f"call_{self.chance.getrandbits(96):024x}",
                    self.chance.choice(tools).name,
                    {"path": self.prose(1), "limit": number},
                )
                for _ in range(width)
            ]
            calls[-1].arguments["limit"] *= number < turns
            parts = (*([Text(self.prose(said))] if said else []), *calls)
            reply = Reply(
                id=f"reply_{calls[0].id}",
                model=model,
                parts=parts,
                stop="calls",
                usage=Usage(900, 500, 60),
            )
            chunks = write_stream(dialect, dialect.write_reply(reply))
            self.clock += 2
            yield Exchange(
                url=dialect.url(model, True),
                request_headers=_HEADERS,
                request=replace(envelope, history=history),
                started=self.clock,
                status=200,
                response_headers=(
                    ("content-type", "text/event-stream"),
                    ("request-id", calls[0].id),
                ),
                received=b"".join(chunks),
                chunks=array(
                    "q",
                    (n for i, chunk in enumerate(chunks) for n in (300_000 + 900 * i, len(chunk))),
                ),
                duration=1.2,
            )
            results = [Result(call.id, call.name, result()) for call in calls]
            if not dialect.has("media-results"):
                results += [
                    part for each in results for part in each.content if isinstance(part, Media)
                ]
                results = [
                    replace(r, content=r.content[:1]) if isinstance(r, Result) else r
                    for r in results
                ]
            items = (
                *dialect.write_messages("assistant", parts),
                *dialect.write_messages("user", results),
            )
            history = self.pool.extend(history, map(encode, items))

    def coding_loop(self, turns):
        return self.conversation(
            turns, self.tools(30), lambda: (Text(self.prose(425)),), system=1500
        )

    def small_turns(self, count):
        """In conversations of uneven length."""
        tools = self.tools(3, 12)
        while count:
            turns = count if count <= 8 else self.chance.randint(2, 8)
            yield from self.conversation(turns, tools, lambda: (Text(self.prose(20)),), said=0)
            count -= turns

    def images(self, turns):
        def screenshot():
            return Text("A screenshot."), Media(
                "image/png", b64encode(self.chance.randbytes(750_000)).decode()
            )

        return self.conversation(turns, self.tools(5), screenshot)


WORKLOADS = {
    "5 turns": lambda script: script.small_turns(5),
    "100-turn loop": lambda script: script.coding_loop(100),
    "1,000-turn loop": lambda script: script.coding_loop(1000),
    "20,000 small turns": lambda script: script.small_turns(20_000),
    "20 images of 1 MB": lambda script: script.images(21),
    "500 tools": lambda script: script.conversation(3, script.tools(500), lambda: (Text("ok"),)),
    "5 MB result": lambda script: script.conversation(
        2, script.tools(3), lambda: (Text(script.prose(780_000)),)
    ),
    "100 parallel calls": lambda script: script.conversation(
        3, script.tools(9), lambda: (Text(script.prose(200)),), width=100
    ),
}
