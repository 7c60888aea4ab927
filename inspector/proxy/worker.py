"""The forwarding process. It takes commands on standard input, and ends when that closes."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

import msgspec
lazy import uvloop

from inspector.model.errors import InspectorError
from inspector.model.jsontext import encode
from inspector.proxy import messages
from inspector.proxy.listener import Listener
from inspector.proxy.messages import Command, Listening, Notice, Report, Settings
from inspector.proxy.saver import Saver
from inspector.proxy.server import Server
lazy from inspector.importers.loading import load_profile
lazy from inspector.proxy.interceptors.breakpoints import Breakpoints
lazy from inspector.proxy.interceptors.repair import Repair
lazy from inspector.proxy.interceptors.replay.injection import Injector
lazy from inspector.proxy.interceptors.replay.interceptor import Replay

_decode = msgspec.json.Decoder(Command).decode
_SWITCH_SECONDS = 0.0005
"""How long the saver's thread may keep the forwarding loop waiting."""


class _Reporter:
    """Reports from a thread, so that a busy parent cannot block the loop."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Report | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="reporter")
        self._thread.start()
        self.report = self._queue.put

    def _run(self) -> None:
        while report := self._queue.get():
            with suppress(OSError):
                sys.stdout.buffer.write(encode(msgspec.to_builtins(report)) + b"\n")
                sys.stdout.buffer.flush()

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()


class _Commands:
    """Carries out what the parent sends after its settings."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._breakpoints: Breakpoints | None = None

    def obey(self, command: Command) -> None:
        if isinstance(command, messages.Breakpoints):
            self._set_breakpoints(command.conditions)
        elif isinstance(command, messages.Release) and self._breakpoints:
            self._breakpoints.release(command)

    def _set_breakpoints(self, conditions: tuple[str, ...]) -> None:
        if conditions and self._breakpoints is None:
            profile = load_profile(self._server.settings.limits)
            self._breakpoints = Breakpoints(profile, self._server.report)
        if self._breakpoints:
            self._breakpoints.conditions = conditions
            others = tuple(each for each in self._server.chain if each is not self._breakpoints)
            self._server.chain = (self._breakpoints, *others) if conditions else others
            if not conditions:
                self._breakpoints.release_all()


async def _serve(server: Server) -> None:
    settings, replay, injector = server.settings, None, None
    if settings.repair:
        server.chain += (Repair(load_profile(settings.limits), server.report),)
    if settings.replay:
        replay = Replay(settings.replay, server.report)
        if settings.replay.injections:
            injector = Injector(replay, settings.replay, server.report)
        server.chain += (injector or replay,)
        server.scope.add(replay.origins)
    commands = _Commands(server)
    commands.obey(messages.Breakpoints(settings.breakpoints))
    listener = Listener(server)
    gc.freeze()
    of_replay = (replay.by_proxy, replay.needs_signing) if replay else ()
    server.report(Listening(settings.port, listener.relays, *of_replay))
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        commands.obey(_decode(line))
    await listener.close()
    if injector:
        injector.sum_up()
    if replay:
        replay.sum_up()


def main() -> None:
    # Ctrl-C reaches the whole process group, but the child may still need us as it winds down.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    sys.setswitchinterval(_SWITCH_SECONDS)
    settings = msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings)
    reporter = _Reporter()
    saver = Saver(settings, reporter.report)
    try:
        with asyncio.Runner(loop_factory=_loop_factory()) as runner:
            runner.run(_serve(Server(settings, saver, reporter.report)))
    except InspectorError as problem:
        reporter.report(Notice("fatal", str(problem)))
    finally:
        saver.close()
        reporter.close()


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    if sys.platform == "win32":
        return asyncio.SelectorEventLoop
    return uvloop.new_event_loop


if __name__ == "__main__":
    main()
