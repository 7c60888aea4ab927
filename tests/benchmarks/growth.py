"""How the cost of a command grows when its input is ten times as large in one way."""

import itertools

from msgspec.structs import replace

from inspector.model.canonical import Text
from inspector.storage.writer import save_session
from tests.benchmarks.measure import INSPECTOR, row, run, table
from tests.benchmarks.workloads import Script


def _loop(script, turns, result="ok", tools=3, **options):
    return script.conversation(turns, script.tools(tools), lambda: (Text(result),), **options)


def _losing_the_cache(script, turns):
    for number, exchange in enumerate(_loop(script, turns, system=2000)):
        head = exchange.request.head.replace(b'"system":"', b'"system":"%d ' % number)
        usage = b'"cache_creation_input_tokens":9000,"cache_read_input_tokens":0'
        reply = exchange.response.replace(
            b'"cache_creation_input_tokens":0,"cache_read_input_tokens":500', usage
        )
        yield replace(exchange, request=replace(exchange.request, head=head), received=reply)


def _through_a_gateway(script, turns):
    for exchange in _loop(script, turns):
        yield replace(exchange, url="http://localhost:4000/v1/messages")
        yield replace(exchange, started=exchange.started + 0.1, duration=1.0)


WAYS = {
    "turns of one loop": (500, _loop),
    "findings": (500, lambda s, n: itertools.chain(*(_loop(s, 1) for _ in range(n)))),
    "tools": (500, lambda s, n: _loop(s, 3, tools=n)),
    "parallel calls": (200, lambda s, n: _loop(s, 3, width=n)),
    "words in a stream": (50_000, lambda s, n: _loop(s, 2, said=n)),
    "failures in a row": (500, lambda s, n: _loop(s, n, "Error: timed out")),
    "lost caches": (200, _losing_the_cache),
    "turns through a gateway": (250, _through_a_gateway),
}
_COMMANDS = ("check",), ("stats",), ("show",), ("export",)


def growth(folder, seed):
    table("Ten times the", "From", *(f"`{words[0]}`" for words in _COMMANDS))
    inputs = {
        name: (
            size,
            [
                save_session(make(Script("anthropic", seed), n), folder / f"{name} {n}")
                for n in (size, 10 * size)
            ],
        )
        for name, (size, make) in WAYS.items()
    }
    folders = [folder / "few", folder / "many"]
    for place, count in zip(folders, (100, 1000), strict=True):
        for number in range(count):
            save_session(_loop(Script("anthropic", seed + number), 5), place / f"{number}.session")
    for name, (size, paths) in (inputs | {"files": (100, folders)}).items():
        pairs = ([run(INSPECTOR, *words, path) for path in paths] for words in _COMMANDS)
        row(
            name,
            f"{size:,}",
            *(f"{b.seconds / a.seconds:.1f}×, {b.megabytes / a.megabytes:.1f}×" for a, b in pairs),
        )
