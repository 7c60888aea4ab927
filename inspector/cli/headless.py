"""Follows a recording with no app: says what goes wrong, and sums it up at the end."""

import os
import signal
import time
from collections import Counter
from collections.abc import Iterable

import click

from inspector.analysis.limits import Profile
from inspector.analysis.session import Session
from inspector.cli import output
from inspector.cli.findings import headline
from inspector.formats.feed import Feed
from inspector.formats.source import Source
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding, Severity
from inspector.model.text import plural
from inspector.proxy.child import Child
from inspector.proxy.messages import Notice
from inspector.proxy.recorder import Recorder

_POLL_SECONDS = 0.1
_MOST_LISTED = 10
_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_NO_TRAFFIC = """no traffic arrived. What to try:
  - A base URL in the client's code or settings beats the environment. Name its host with
    --decrypt HOST, or point it at the recorder and give the real one as --upstream.
  - Some clients ignore both the base URL and the proxy variables: see docs/recording.md."""


class Watcher:
    def __init__(self, recorder: Recorder, profile: Profile, *, kept: bool) -> None:
        self.recorder, self.profile, self._kept = recorder, profile, kept
        self._source = Source(str(recorder.path), being_recorded=True) if recorder.path else None
        self._session = Session(profile)
        self._resets = self._collected = self._turns = self._exchanges = 0
        self._counts: Counter[Severity] = Counter()
        self._listed: list[Finding] = []
        self._notices: list[Notice] = []
        self._announce = self._stopped = False

    def take_over(self, feed: Feed, notices: Iterable[Notice]) -> None:
        """Go on from where the app has stopped reading."""
        if self._source:
            self._source.close()
        feed.read_all()
        self._source, self._session = feed.sources[0], feed.session
        self._resets, self._turns, self._exchanges = (
            self._source.resets,
            len(feed.session.turns),
            len(feed.session.exchanges),
        )
        self._notices += notices

    def wait(self, child: Child | None) -> None:
        """Until the child ends, or with no child, until a signal comes."""

        def on_signal(number: int, _frame: object) -> None:
            if child:
                child.pass_on(number)
            self._stopped = child is None

        for name in _PASSED_ON:
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), on_signal)
        if hasattr(os, "nice"):
            # The child and the forwarding process are running already, and keep their priority.
            os.nice(19)
        self._announce = child is None
        while not self._stopped and (child is None or child.status(_POLL_SECONDS) is None):
            if child is None:
                time.sleep(_POLL_SECONDS)
            self._catch_up()

    def _catch_up(self) -> None:
        for report in self.recorder.reports():
            if isinstance(report, Notice):
                self._notices.append(report)
                # A full-screen child owns the terminal, so only what cannot wait interrupts it.
                if report.kind in ("fatal", "unsaved", "saved") or self._announce:
                    self._say(report)
                self._stopped |= report.kind == "fatal" and self._announce
        for exchange in self._source.read() if self._source else ():
            if exchange and self._source:
                self._take(exchange, self._source.resets)
        self._collect()

    def _take(self, exchange: Exchange, resets: int) -> None:
        if resets != self._resets:
            self._start_afresh()
            self._resets = resets
        self._exchanges += 1
        self._turns += self._session.add(exchange) is not None

    def _start_afresh(self) -> None:
        """Analyse a long recording in windows, so that memory stays flat."""
        self._collect()
        self._counts.update(self._session.counts)
        old, self._session, self._collected = self._session, Session(self.profile), 0
        for turn in old.turns:
            if not turn.exchange.finished:
                turn.exchange.turn = turn.number
                self._session.add(turn.exchange)
        self._session.next_number = old.next_number

    def _collect(self) -> None:
        self._session.refresh(partial=False)
        for finding in self._session.findings[self._collected :]:
            if finding.severity != "note":
                if self._announce:
                    click.echo(headline("", finding), err=True)
                elif len(self._listed) < _MOST_LISTED:
                    self._listed.append(finding)
        self._collected = len(self._session.findings)

    def _say(self, notice: Notice) -> None:
        if notice.kind == "summary":
            output.say(notice.text)
        else:
            output.complain(
                notice.text, "red" if notice.kind in ("fatal", "unsaved", "mismatch") else "yellow"
            )

    def finish(self, child: Child | None) -> int:
        """Stop the recorder, print the summary and return the exit status."""
        self.recorder.stop()
        self._catch_up()
        kinds = [notice.kind for notice in self._notices]
        if not self._announce:
            for finding in self._listed:
                click.echo(headline("", finding), err=True)
            later = [n for n in self._notices if n.kind in ("warning", "mismatch", "tolerated")]
            for notice in sorted(later, key=lambda notice: notice.kind != "mismatch")[
                :_MOST_LISTED
            ]:
                self._say(notice)
            for notice in (n for n in self._notices if n.kind == "summary"):
                self._say(notice)
        unsaved = [kind for kind in kinds if kind in ("unsaved", "saved")][-1:] == ["unsaved"]
        self._sum_up(unsaved)
        status = child.status() if child else 0
        return status or (
            1
            if "mismatch" in kinds
            else 2
            if child is None and (unsaved or "fatal" in kinds)
            else 0
        )

    def _sum_up(self, unsaved: bool) -> None:
        path = self.recorder.path
        if unsaved:
            output.complain(f"the session in {path} is incomplete: saving failed")
        elif path and not self._exchanges:
            if self._source:
                self._source.close()
            path.unlink(missing_ok=True)
            for line in _NO_TRAFFIC.split("\n"):
                output.say(line)
        elif path:
            totals = self._counts + Counter(self._session.counts)
            counts = ", ".join(
                plural(totals[severity], severity) for severity in ("error", "warning")
            )
            saved = f"; see them with: inspector open {path}" if self._kept else ""
            output.say(f"{plural(self._turns, 'turn')}, {counts}{saved}")
