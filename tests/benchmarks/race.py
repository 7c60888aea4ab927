"""The recorder beside other recording proxies, on the same traffic."""

import asyncio
import os
import statistics
import tempfile
from pathlib import Path

import psutil

from inspector.model.canonical import Text
from tests.benchmarks.measure import INSPECTOR, row, table
from tests.benchmarks.traffic import drive, fan_out, mock, serving
from tests.benchmarks.workloads import Script

_RUNS = 3
_COMMANDS = {
    "inspector": (
        INSPECTOR,
        "record --headless --port {port} --upstream {to} -o {folder}/run.session",
    ),
    "claude-tap": (
        os.environ.get("CLAUDE_TAP"),
        "--tap-no-launch --tap-host 127.0.0.1 --tap-port {port} --tap-target {to} --tap-no-live "
        "--tap-no-open --tap-no-update-check --tap-no-auto-update",
    ),
    "mitmproxy": (
        os.environ.get("MITMDUMP"),
        "-q --mode reverse:{to} --listen-host 127.0.0.1 -p {port} --set onboarding=false "
        "--set stream_large_bodies=1 --set store_streamed_bodies=true -w {folder}/run.flows",
    ),
}
_SMALL, _LOOP, _STREAMS = range(100), range(100, 250), 64


def _traffic():
    script = Script("anthropic")
    tools = script.tools(10)

    def result():
        return (Text(script.prose(200)),)

    parallel = (
        each for _ in range(_STREAMS) for each in script.conversation(5, tools, result, said=300)
    )
    return [*script.small_turns(len(_SMALL)), *script.coding_loop(len(_LOOP)), *parallel]


async def _times(port, exchanges):
    """Milliseconds for a small turn and for one of the loop, and turns a second in parallel."""
    medians = [
        1000 * statistics.median(await drive(port, exchanges, each, think=0.02))
        for each in (_SMALL, _LOOP)
    ]
    return *medians, await fan_out(port, exchanges, _STREAMS, first=_LOOP.stop)


def _used(pid):
    """CPU seconds and peak megabytes, of a process and its children."""
    processes = psutil.Process(pid), *psutil.Process(pid).children(recursive=True)
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in processes)
    peak = sum(int(each.split("VmHWM:")[1].split()[0]) for each in statuses) / 1024
    return sum(sum(each.cpu_times()[:2]) for each in processes), peak


async def _run(program, options, upstream, exchanges):
    direct = await _times(upstream, exchanges)
    with tempfile.TemporaryDirectory() as folder:
        words = options.format(
            port="{port}", to=f"http://127.0.0.1:{upstream}", folder=folder
        ).split()
        async with serving("env", "-i", f"HOME={folder}", "LANG=C.UTF-8", program, *words) as (
            port,
            pid,
        ):
            before = _used(pid)[0]
            small, loop, rate = await _times(port, exchanges)
            await asyncio.sleep(3)
            cpu, peak = _used(pid)
        disk = sum(each.stat().st_size for each in Path(folder).rglob("*") if each.is_file()) / 1e6
    return small - direct[0], loop - direct[1], rate / direct[2], cpu - before, disk, peak


async def race(_folder):
    exchanges = _traffic()
    table(
        "Proxy",
        "Added, small turn",
        "Added, in the loop",
        "64 streams, of direct",
        "CPU",
        "Disk",
        "Memory",
    )
    forms = "{:.2f} ms", "{:.2f} ms", "{:.2f}", "{:.2f} s", "{:.2f} MB", "{:.0f} MB"
    async with mock(exchanges) as upstream:
        for name, (program, options) in _COMMANDS.items():
            if program:
                runs = [await _run(program, options, upstream, exchanges) for _ in range(_RUNS)]
                medians = map(statistics.median, zip(*runs, strict=True))
                row(name, *map(str.format, forms, medians, strict=True))
