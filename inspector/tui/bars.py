"""The lines around the view: the header, the tabs, the detail of the cursor's row, and the keys."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from inspector.model.finding import SEVERITIES, SYMBOLS, Finding
from inspector.model.text import clip, compact, duration, plural
from inspector.tui.browser import Browser
from inspector.tui.drawing import width_of
from inspector.tui.keys import hints
from inspector.tui.live import Live
from inspector.tui.rows import Cell, Row, Span

_BAR = 12


def _meter(fraction: float) -> list[Span]:
    filled = round(fraction * _BAR)
    return [("━" * filled, "accent"), ("─" * (_BAR - filled), "border")]


def _state(browser: Browser, live: Live | None) -> list[Span]:
    feed = browser.feeds[0]
    if playback := browser.playback:
        label = f"{'▶ playing' if playback.playing else '‖ paused'} {playback.speed:g}× "
        return [
            (label, "*accent"),
            *_meter(playback.clock / playback.length),
            (f" {duration(playback.clock)}", "muted"),
        ]
    if live:
        settings, child = live.recorder.settings, live.child
        ended = f" · command ended ({child.status()})" if child and not live.child_runs else ""
        holding = f" · break on {' '.join(settings.breakpoints)}" if settings.breakpoints else ""
        verb = "replaying" if settings.replay else "recording"
        return [
            ("● ", "muted" if ended else "error"),
            (f"{verb} {settings.address}", "*text"),
            (ended + holding, "muted"),
        ]
    name = (
        clip(", ".join(Path(s.label).name for each in browser.feeds for s in each.sources), 40),
        "*text",
    )
    if feed.loading:
        return [name, (" ", "text"), *_meter(feed.progress), (f" {feed.progress:.0%}", "muted")]
    return [("● following ", "error"), name] if feed.growing else [name]


def header(browser: Browser, live: Live | None, tokens: tuple[int, int], width: int) -> Cell:
    if live and live.alarm:
        return Cell([(f"✗ {live.alarm}", "*error")])
    counts = (
        Counter(f.severity for f in browser.problems())
        if browser.playback
        else sum((Counter(f.session.counts) for f in browser.feeds), Counter())
    )
    tally = [(f"   {plural(len(browser.visible_turns()), 'turn')}", "text")]
    for severity in SEVERITIES[:2]:
        if counts[severity]:
            tally.append(
                (f"   {SYMBOLS[severity]} {plural(counts[severity], severity)}", "*" + severity)
            )
    if any(feed.problems for feed in browser.feeds):
        tally.append(("   ▲ partly unchecked", "warning"))
    if len(tally) == 1 and browser.session.turns and not browser.feeds[0].loading:
        tally.append(("   ✓ no faults", "ok"))
    used: list[Span] = [(f"  {compact(tokens[0])} in / {compact(tokens[1])} out", "muted")]
    state = _state(browser, live)
    fits = tokens[0] and not browser.playback and width_of([*state, *tally, *used]) < width - 2
    return (
        Cell([*state, *tally], right=used)
        if fits
        else Cell(state, right=tally)
        if width_of([*state, *tally]) > width - 2
        else Cell([*state, *tally])
    )


def tab_labels(views: Sequence[str], width: int) -> list[str]:
    gap = "  " if width >= 100 else ""
    return [f"{number} {name} {gap}" for number, name in enumerate(views, 1)]


def tabs(views: Sequence[str], current: str, browser: Browser, width: int) -> Cell:
    spans = [
        (label, "*accent" if name == current else "muted")
        for name, label in zip(views, tab_labels(views, width), strict=True)
    ]
    right: list[Span] = []
    if browser.needle:
        count = f"{len(browser.hits):,}{'…' * ('search' in browser.jobs)}"
        right.append((f" /{clip(browser.needle, 16)} {browser.hit + 1}/{count}", "warning"))
    if browser.filter_text:
        right.append(
            (f" filter {clip(browser.filter_text, 24)} ({len(browser.exchanges):,})", "warning")
        )
    if browser.feeds[0].growing and not browser.following and browser.session.turns:
        right.append((" G follows", "muted"))
    return Cell(spans, right=right)


def findings_at(row: Row | None, cell: Cell | None) -> Sequence[Finding]:
    """The cursor's own, else any in its row."""
    own = cell.findings if cell else ()
    return own or next(
        (other.findings for other in (row.cells if row else ()) if other and other.findings), ()
    )


def detail(findings: Sequence[Finding], cell: Cell | None, chosen: Finding | None) -> list[Cell]:
    """The finding under the cursor with its fix, or else where the cursor is."""
    place = cell.place if cell else None
    where = (
        f"{place.pointer}{' → ' + place.inner if place.inner else ''}"
        if place and place.turn
        else ""
    )
    if not findings:
        return (
            [Cell([(f"turn {place.turn} {place.side} {where}", "muted")])]
            if place and place.turn
            else []
        )
    finding = (
        chosen
        if chosen in findings and chosen
        else min(findings, key=lambda f: SEVERITIES.index(f.severity))
    )
    others = f" (+{len(findings) - 1} more)" if len(findings) > 1 else ""
    target = f"on {finding.target}: " if finding.target else ""
    resent = f" ({finding.span()})" if finding.last_turn != finding.turn else ""
    said = [
        (f"{SYMBOLS[finding.severity]} ", "*" + finding.severity),
        (target + finding.message, "*text"),
        (f"{resent}{others}  {finding.rule}  {where or finding.pointer}", "muted"),
    ]
    return [Cell(said, wraps=True), Cell([("fix ", "*ok"), (finding.fix, "text")], wraps=True)]


def footer(
    browser: Browser, live: Live | None, row: Row | None, findings: Sequence[Finding], width: int
) -> Cell:
    """The keys that matter now. `row` is None while the list has the focus."""
    if browser.playback:
        pairs = [
            ("Space", "pause" if browser.playback.playing else "play"),
            ("< >", "event"),
            ("[ ]", "turn"),
            ("+ -", "speed"),
            (":", "seek"),
            ("Esc", "end"),
        ]
    else:
        pairs = [
            (
                "n",
                "next hit"
                if browser.needle
                else "next difference"
                if len(browser.feeds) > 1
                else "next finding",
            )
        ]
        pairs += [("Esc", "clear")] if browser.needle or browser.filter_text else []
        pairs += [("s", "schema")] if row and any(f.schema_pointer for f in findings) else []
        pairs += (
            [("Enter", "fold" if row.open else "open")]
            if row and (row.open is not None or row.jump)
            else []
        )
        pairs += [("r", "result"), ("d", "declaration")] if row and row.call else []
        pairs += [
            ("Tab", "list" if row else "view"),
            ("e", "export"),
            ("/", "search"),
            ("f", "filter"),
            ("←→", "pane"),
        ]
        pairs += (
            [("y", "copy"), ("z", "zoom"), ("v", "dialect")]
            if row
            else [("Space", "play"), ("R", "resend")]
        )
        pairs += [("b", "break")] if live and not live.recorder.settings.replay else []
    always = hints([("?", "keys"), ("q", "quit")])
    always[-1] = (" quit", "text")
    return Cell(hints(pairs, width - width_of(always) - 2), right=always)
