"""Every command, importer and exporter, on saved files."""

import json
import os
import sys

import yaml

from inspector import api
from inspector.dialects import DIALECTS
from tests.benchmarks.measure import INSPECTOR, row, run, table, timed
from tests.importers.test_imports import tnetstring

COMMANDS = {
    "check": ("check",),
    "check --target all": ("check", "--target", "all"),
    "stats": ("stats",),
    "show": ("show",),
    "fix": ("fix",),
    "audit": ("audit",),
    "export": ("export",),
    "export --as": ("export", "--as", "gemini-interactions"),
    "--minimize": ("export", "--minimize"),
    "--anonymize": ("export", "--anonymize"),
    "markdown": ("export", "--format", "markdown"),
    "otlp": ("export", "--format", "otlp"),
    "diff": ("diff", "{}"),
    "resend --dry-run": ("resend", "--dry-run", "--turn", "2"),
}


def commands(sessions):
    print(
        f"\n`--help`: {run(INSPECTOR, '--help', repeat=9)}; `python -c pass`: "
        f"{run(sys.executable, '-c', 'pass', repeat=9)}"
    )
    table("Dialect", "Session", *COMMANDS)
    for (dialect, name), path in sessions.items():
        costs = (
            run(INSPECTOR, *(word.format(path) for word in words), path)
            for words in COMMANDS.values()
        )
        row(dialect, name, *costs)


def _beside_release(path, dialect, cost):
    """RELEASE is another version's command. The first one knew five dialects."""
    if not (release := os.environ.get("RELEASE")) or dialect not in list(DIALECTS)[:5]:
        return "-"
    return f"{cost.seconds / run(release, 'check', path, repeat=3).seconds:.2f}"


def check(sessions):
    """Beside the time that json.loads alone needs for the same request bodies."""
    table(
        "Dialect", "Session", "On the wire", "On disk", "check", "json.loads", "Ratio", "Of RELEASE"
    )
    for (dialect, name), path in sessions.items():
        cost, baseline, size = run(INSPECTOR, "check", path, repeat=3), 0, 0
        for exchange in api.load(path).exchanges:
            body = bytes(exchange.request)
            baseline, size = baseline + timed(lambda body=body: json.loads(body)), size + len(body)
        row(
            dialect,
            name,
            f"{size / 1e6:,.1f} MB",
            f"{path.stat().st_size / 1e6:.2f} MB",
            cost,
            f"{baseline:.2f} s",
            f"{cost.seconds / baseline:.2f}" if baseline > 0.5 else "-",
            _beside_release(path, dialect, cost),
        )


def _write_imports(exchanges, folder):
    def flow(e):
        request = {
            "scheme": b"https",
            "host": "h",
            "port": 443,
            "path": e.url.split("/", 3)[3].join(("/", "")).encode(),
            "method": b"POST",
            "content": bytes(e.request),
        }
        return tnetstring(
            {"request": request, "response": {"status_code": 200, "content": e.response}}
        )

    texts = [(e.url, bytes(e.request).decode(), e.response.decode()) for e in exchanges]
    cassette = [
        {
            "request": {"method": "POST", "uri": u, "body": q},
            "response": {"status": {"code": 200}, "body": {"string": r}},
        }
        for u, q, r in texts
    ]
    records = [
        {"request": {"path": u, "body": json.loads(q)}, "response": {"status": 200, "body": r}}
        for u, q, r in texts
    ]
    written = {
        "flows": b"".join(map(flow, exchanges)),
        "cassette": yaml.dump({"interactions": cassette}, Dumper=yaml.CSafeDumper).encode(),
        "claude-tap": json.dumps({"__claude_tap_compact_trace__": {}, "records": records}).encode(),
        "jsonl": "\n".join(map(json.dumps, records)).encode(),
    }
    for name, data in written.items():
        (folder / name).write_bytes(data)
    return list(written)


def formats(sessions, folder):
    """The formats that repeat the history are timed on sessions of up to 100 MB on the wire."""
    exported = ("trace", "har", "curl", "otlp")
    table(
        "Dialect",
        "Session",
        *(f"write {n}" for n in exported),
        *(
            f"read {n}"
            for n in ("trace", "har", "otlp", "flows", "cassette", "claude-tap", "jsonl")
        ),
    )
    for (dialect, name), path in sessions.items():
        exchanges = api.load(path).exchanges
        if sum(exchange.request.size for exchange in exchanges) < 100e6:
            writes = [
                run(INSPECTOR, "export", path, "--format", n, "-o", folder / n) for n in exported
            ]
            names = ("trace", "har", "otlp", *_write_imports(exchanges, folder))
            row(dialect, name, *writes, *(run(INSPECTOR, "check", folder / n) for n in names))


def large_har(sessions, folder):
    path = next(path for (_, name), path in sessions.items() if name == "1,000-turn loop")
    run(INSPECTOR, "export", path, "--turns", "1-550", "-o", har := folder / "large.har")
    table(f"A HAR of {har.stat().st_size / 1e6:.0f} MB", "Cost")
    row("inspector check", run(INSPECTOR, "check", har, repeat=3))
    if mitmdump := os.environ.get("MITMDUMP"):
        row(
            "mitmdump -nq -r",
            run(mitmdump, "-nq", "--set", f"confdir={folder}", "-r", har, repeat=3),
        )
