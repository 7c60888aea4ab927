"""Follows a recording with no app: says what goes wrong, and sums it up at the end."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

import click

from inspector.cli import output
from inspector.cli.findings import headline
from inspector.cli.reactions import Verdict
from inspector.cli.terminal import TerminalState, catch_signals, is_ending
from inspector.importers.session_loader import SessionLoader
from inspector.importers.source import Source
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, Finding
from inspector.providers.limits import Profile
from inspector.proxy.child import Child
from inspector.proxy.messages import Notice, Reaction, unread_advice
from inspector.proxy.recorder import Recorder
from inspector.rules.session import Session

_POLL_SECONDS = 0.1
_MOST_LISTED = 10
_NO_TRAFFIC = "no traffic arrived from a model's client, so nothing is saved"
_NO_PROXY_USE = (
    "a client that ignores the proxy variables needs --via base-url, or --upstream openai=URL if "
    "its base URL is in a .env; see docs/recording.md"
)


class Watcher:
    """With no child, it prints findings and notices as they come. With one, at the end."""

    def __init__(self, recorder: Recorder, profile: Profile, *, kept: bool) -> None:
        self.recorder, self.profile, self._kept = recorder, profile, kept
        self._source = Source(str(recorder.path), being_recorded=True) if recorder.path else None
        self._session = Session(profile)
        self._resets = self._collected = self._turns = self._exchanges = self._rejections = 0
        self.signals = catch_signals()
        self._terminal = TerminalState()
        self._listed: list[Finding] = []
        self._notices: list[Notice] = []
        self._announce = self._stopped = self.was_interrupted = False
        self._reactions: list[Reaction] = []
        self.verdicts: list[Verdict] = []
        """Once it has finished."""

    def take_over(self, loader: SessionLoader, notices: Iterable[Notice]) -> None:
        """Go on from where the app has stopped reading."""
        if self._source:
            self._source.close()
        loader.read_all()
        self._source, self._session = loader.sources[0], loader.session
        self._resets = self._source.resets
        self._turns = len(loader.session.turns)
        self._exchanges = len(loader.session.exchanges)
        self._notices += notices

    def wait(self, child: Child | None) -> None:
        """Until the child ends, or with no child, until a signal comes."""
        if hasattr(os, "nice"):
            # The child and the forwarding process are running already, and keep their priority.
            os.nice(19)
        self._announce = child is None
        while not self._stopped and (child is None or child.status(_POLL_SECONDS) is None):
            if child is None:
                time.sleep(_POLL_SECONDS)
            self._catch_up()
            self._obey_signals(child)
            if child and any(each.kind == "hung" for each in self._reactions):
                child.stop()
        self._obey_signals(child)

    def _obey_signals(self, child: Child | None) -> None:
        while self.signals:
            number = self.signals.popleft()
            self.was_interrupted = True
            if child is None:
                self._stopped = True
            elif is_ending(number):
                child.stop(number)
                self._terminal.restore()
            else:
                child.pass_on(number)

    def _catch_up(self) -> None:
        for report in self.recorder.reports():
            if isinstance(report, Reaction):
                self._reactions.append(report)
            elif isinstance(report, Notice):
                self._notices.append(report)
                # A full-screen child owns the terminal, so only what cannot wait interrupts it.
                if report.kind in ("fatal", "unsaved", "saved", "injected") or self._announce:
                    self._say(report)
                self._stopped |= report.kind == "fatal" and self._announce
        if self._source:
            for exchange in filter(None, self._source.read()):
                if self._source.resets != self._resets:
                    self._resets = self._source.resets
                    self._start_afresh()
                self._exchanges += 1
                self._turns += self._session.add(exchange) is not None
        self._collect()

    def _start_afresh(self) -> None:
        """Analyse a long recording in windows, so that memory stays flat."""
        self._collect()
        self._session = self._session.successor()
        self._collected = 0

    def _collect(self) -> None:
        self._session.refresh(partial=False)
        for finding in self._session.findings[self._collected :]:
            if finding.severity != "note" and not finding.is_repeat:
                self._rejections += finding.follows_from is not None
                if self._announce:
                    click.echo(headline("", finding), err=True)
                elif len(self._listed) < _MOST_LISTED:
                    self._listed.append(finding)
        self._collected = len(self._session.findings)

    def _notices_of(self, *kinds: str) -> list[Notice]:
        return [notice for notice in self._notices if notice.kind in kinds]

    def _say(self, notice: Notice) -> None:
        if notice.kind in ("summary", "repaired", "injected"):
            output.say(notice.text)
        elif notice.kind == "unread":
            output.say(unread_advice([notice.text]))
        else:
            is_failure = notice.kind in ("fatal", "unsaved", "mismatch")
            output.complain(notice.text, "red" if is_failure else "yellow")

    def finish(self, child: Child | None) -> int:
        """Stop the recorder, print the summary and return the exit status."""
        self.recorder.stop()
        self._catch_up()
        mismatches = self._notices_of("mismatch")
        if not self._announce:
            for finding in self._listed:
                if finding.severity != "note" and not finding.is_repeat:
                    click.echo(headline("", finding), err=True)
            held_back = mismatches + self._notices_of("warning", "tolerated")
            for notice in held_back[:_MOST_LISTED] + self._notices_of("repaired", "summary"):
                self._say(notice)
            if self.recorder.settings.repair and not self._notices_of("repaired"):
                output.say("--repair changed no request")
            if unread := self._notices_of("unread"):
                output.say(unread_advice([notice.text for notice in unread]))
        saving = self._notices_of("unsaved", "saved")
        unsaved = bool(saving) and saving[-1].kind == "unsaved"
        if self.recorder.path:
            self._sum_up(self.recorder.path, unsaved)
        status = child.status() if child else None
        self.verdicts = [Verdict.of(reaction, status) for reaction in self._reactions]
        for verdict in self.verdicts:
            output.say(f"{verdict.injection}: {verdict.words}")
        if any(reaction.kind == "hung" for reaction in self._reactions):
            return 1
        if status:
            return status
        if mismatches or any(verdict.is_failure for verdict in self.verdicts):
            return 1
        return 2 if child is None and (unsaved or self._notices_of("fatal")) else 0

    def _sum_up(self, path: Path, unsaved: bool) -> None:
        session = self._session
        if unsaved:
            output.complain(f"the session in {path} is incomplete: saving failed")
        elif not self._exchanges:
            if self._source:
                self._source.close()
            path.unlink(missing_ok=True)
            output.say(_NO_TRAFFIC)
        else:
            for problem in session.problems[:_MOST_LISTED]:
                output.complain(problem, "yellow")
            if self._turns:
                counts = ", ".join(plural(session.counts[each], each) for each in SEVERITIES[:2])
                partly = " in what was checked" if session.problems else ""
                partly += f"; {output.caused(self._rejections)}" if self._rejections else ""
                saved = f"; see them with: inspector open {path}" if self._kept else ""
                output.say(f"{plural(self._turns, 'turn')}, {counts}{partly}{saved}")
            else:
                output.say(f"nothing was checked: {plural(self._exchanges, 'exchange')}, no turn")
        is_explained = self._turns or session.problems or unsaved or self._notices_of("unread")
        if self.recorder.settings.intercept and not is_explained:
            output.say(_NO_PROXY_USE)
