"""Runs a recorder or a replay, with or without the app, around the user's command."""

import os
import shlex
import sys
from collections import ChainMap
from dataclasses import dataclass, replace
from pathlib import Path
lazy import secrets
lazy from tempfile import TemporaryDirectory

import click

from inspector.cli import output
from inspector.cli.headless import Watcher
from inspector.cli.reactions import Verdict, print_table
from inspector.importers.loading import load_profile
from inspector.model.errors import InspectorError
from inspector.providers import vendors
from inspector.providers.coding_agents import CODING_AGENTS
from inspector.proxy.child import Child
from inspector.proxy.daemons import without_daemon
from inspector.proxy.env_files import model_base_urls, read_env_files
from inspector.proxy.environment import ClientEnvironment, Via, local_origins
from inspector.proxy.messages import (
    FAULTS,
    Breakpoints,
    Injection,
    Listening,
    ReplaySettings,
    Settings,
    check_breakpoints,
)
from inspector.proxy.origins import is_loopback
from inspector.proxy.recorder import Recorder
from inspector.proxy.routes import base_urls_by_route, exported_base_urls, parse_upstreams
from inspector.proxy.signing import stand_in_credentials
from inspector.storage.folders import create_session_file
lazy from inspector.demo.provider import scripted_provider
lazy from inspector.importers.session_loader import SessionLoader
lazy from inspector.importers.source import Source
lazy from inspector.tui.app import InspectorApp
lazy from inspector.tui.state.live import Live

DEFAULT_PORT = 8787
_DEMO_PAUSE = 0.045


@dataclass(frozen=True)
class Serving:
    """The options of `record`, `replay` and `demo`, as the user gave them."""

    command: tuple[str, ...] = ()
    port: int | None = None
    upstream: tuple[str, ...] = ()
    output: str | None = None
    headless: bool = False
    via: Via = "auto"
    decrypt: tuple[str, ...] = ()
    listen: str = "127.0.0.1"
    allow_origin: tuple[str, ...] = ()
    limits: str | None = None
    breakpoints: tuple[str, ...] = ()
    repair: bool = False
    scratch: Path | None = None
    """A folder for a session that is not kept."""

    @property
    def has_app(self) -> bool:
        return not self.headless and sys.stdout.isatty()


def settings_for(
    serving: Serving, replay: ReplaySettings | None, env_files: list[dict[str, str]]
) -> Settings:
    default_port = 0 if serving.command else DEFAULT_PORT
    port = default_port if serving.port is None else serving.port
    everything, upstreams = parse_upstreams(serving.upstream)
    exported = exported_base_urls(os.environ, port)
    token = None
    if not is_loopback(serving.listen):
        token = os.environ.get("INSPECTOR_TOKEN") or secrets.token_hex(16)
        if not (token.isascii() and token.isalnum() and len(token) >= 16):
            raise InspectorError("INSPECTOR_TOKEN must be at least 16 letters and digits")
    if serving.breakpoints and not serving.has_app:
        raise InspectorError("breakpoints need the app, and this run is headless")
    return Settings(
        host=serving.listen,
        port=port,
        upstream=everything,
        upstreams=upstreams,
        exported=exported,
        base_urls=model_base_urls((os.environ, *env_files)),
        routed=base_urls_by_route((os.environ, *env_files)),
        relayed=local_origins(exported) if serving.command else (),
        intercept=serving.via != "base-url",
        accepts_tls=bool(serving.command) and serving.via != "base-url",
        decrypt=serving.decrypt,
        token=token,
        allowed_origins=serving.allow_origin,
        breakpoints=check_breakpoints(serving.breakpoints),
        repair=serving.repair,
        limits=serving.limits,
        replay=replay,
    )


def _paste_lines(variables: dict[str, str]) -> list[str]:
    if os.name == "nt":
        return [f'$env:{name}="{value}"' for name, value in variables.items()]
    return [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]


def replay_keys(listening: Listening) -> dict[str, str]:
    """An SDK refuses to start with no key, though a replay needs none."""
    needed = (each.authentication for each in vendors())
    names = [a.variables for a in needed if a and not (a.is_optional or a.signs_for)]
    names += ((agent.key_variable,) for agent in CODING_AGENTS if agent.key_variable)
    keys = {group[0]: "replay" for group in names if not any(map(os.environ.get, group))}
    return keys | stand_in_credentials() if listening.needs_signing else keys


def serve(serving: Serving, replay: ReplaySettings | None = None) -> int:
    """Returns the exit status."""
    watcher, child = _served(serving, replay)
    return watcher.finish(child)


def _served(serving: Serving, replay: ReplaySettings | None) -> tuple[Watcher, Child | None]:
    profile = load_profile(serving.limits)
    env_files = read_env_files(serving.command)
    settings = settings_for(serving, replay, env_files)
    kept = bool(serving.output) or serving.scratch is None
    path = None
    if kept:
        path = create_session_file(Path(serving.output) if serving.output else None)
    elif serving.scratch and (serving.has_app or not settings.offline):
        path = create_session_file(serving.scratch / "run.session")
    settings.session = str(path) if path else None
    recorder = child = None
    try:
        recorder = Recorder(settings)
        watcher = Watcher(recorder, profile, kept=kept)
        environment = ClientEnvironment(settings, recorder.listening, ChainMap(*env_files))
        if serving.command:
            for overruled in environment.overruled(serving.via):
                recorder.warn(overruled)
            variables = replay_keys(recorder.listening) if settings.offline else {}
            variables |= environment.for_command(serving.via)
            if (command := without_daemon(serving.command)) != list(serving.command):
                recorder.warn(f"running it with {command[1]}, since its daemon would go unread")
            child = Child(command, variables, capture=serving.has_app)
        lines = [] if child else _paste_lines(environment.for_pasting(serving.via))
        if lines and not serving.has_app:
            click.echo("\n".join(lines))
    except InspectorError:
        if recorder:
            recorder.stop()
        if path:
            path.unlink()
        raise
    if serving.has_app:
        _run_app(watcher, child, lines)
    else:
        doing = f"{'replaying' if replay else 'recording'} on {settings.address}"
        output.say(f"{doing} to {path}" if kept else doing)
        watcher.wait(child)
    return watcher, child


def _run_app(watcher: Watcher, child: Child | None, lines: list[str]) -> None:
    recorder = watcher.recorder
    loader = SessionLoader([Source(str(recorder.path), being_recorded=True)], watcher.profile)
    live = Live(recorder, child, lines)
    app = InspectorApp([loader], watcher.profile, live)
    if not watcher.signals:
        app.take_terminal()
    watcher.take_over(loader, live.notices)
    if child and app.return_code:
        output.complain("the app has failed; the recording goes on until the command ends")
        recorder.send(Breakpoints(()))
        watcher.wait(child)
    elif child:
        child.stop()


def serve_replay(serving: Serving, replay: ReplaySettings) -> int:
    with TemporaryDirectory(prefix="inspector-") as folder:
        if replay.file == "-":
            copy = Path(folder, "stdin")
            copy.write_bytes(sys.stdin.buffer.read() if sys.stdin else b"")
            replay.file = str(copy)
        serving = replace(serving, headless=serving.headless or bool(replay.injections))
        if each := next((each for each in replay.injections if each.kind == "each"), None):
            return _try_each_fault(replace(serving, scratch=Path(folder)), replay, each.turn)
        return serve(serving if replay.live else replace(serving, scratch=Path(folder)), replay)


def _try_each_fault(serving: Serving, replay: ReplaySettings, turn: int) -> int:
    if not serving.command or serving.output or replay.live or len(replay.injections) > 1:
        raise InspectorError("--inject each needs a COMMAND, and no other --inject, -o or --live")
    verdicts: list[Verdict] = []
    for kind in ("429", "500", *FAULTS):
        replay.injections = (Injection(kind, turn),)
        watcher, child = _served(serving, replay)
        status = watcher.finish(child)
        if watcher.was_interrupted:
            return status
        for verdict in watcher.verdicts:
            is_later = status and not verdict.is_failure
            later = verdict._replace(words=f"{verdict.words}; then it failed", is_failure=True)
            verdicts.append(later if is_later else verdict)
    print_table(verdicts)
    return int(any(verdict.is_failure for verdict in verdicts))


def run_demo(serving: Serving) -> int:
    pause = _DEMO_PAUSE if serving.has_app else _DEMO_PAUSE / 10
    agent = (sys.executable, "-P", "-m", "inspector.demo.agent", str(pause))
    with scripted_provider(pause) as origin, TemporaryDirectory(prefix="inspector-") as folder:
        scripted = replace(serving, command=agent, upstream=(origin,), via="base-url")
        return serve(replace(scripted, scratch=Path(folder)))
