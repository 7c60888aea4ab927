"""The lines around the view: the header, the tabs, the detail of the cursor's row, and the keys."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from inspector.model.figures import compact, duration, plural
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding
from inspector.privacy.display import clip
from inspector.tui.drawing.cells import width_of
from inspector.tui.drawing.rows import Cell, Span, hints
from inspector.tui.state.session import SessionState
from inspector.tui.views.view import View

_BAR = 12
_NEXT_FAULT_HINT = [
    ("No fault in this turn. ", "muted"),
    ("n", "*accent"),
    (" goes to the next one.", "muted"),
]


def _meter(fraction: float) -> list[Span]:
    filled = round(fraction * _BAR)
    return [("━" * filled, "accent"), ("─" * (_BAR - filled), "border")]


def _status(state: SessionState) -> list[Span]:
    loader, live = state.loaders[0], state.live
    if playback := state.selection.playback:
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
        clip(", ".join(Path(s.label).name for each in state.loaders for s in each.sources), 40),
        "*text",
    )
    if loader.loading:
        return [name, (" ", "text"), *_meter(loader.progress), (f" {loader.progress:.0%}", "muted")]
    return [("● following ", "error"), name] if loader.growing else [name]


def header(state: SessionState, width: int) -> Cell:
    live, tokens = state.live, state.tokens
    if live and live.alarm:
        return Cell([(f"✗ {live.alarm}", "*error")])
    counts = (
        Counter(f.severity for f in state.selection.problems())
        if state.selection.playback
        else sum((Counter(f.session.counts) for f in state.loaders), Counter())
    )
    tally = [(f"   {plural(len(state.selection.visible_turns()), 'turn')}", "text")]
    for severity in SEVERITIES[:2]:
        if counts[severity]:
            tally.append(
                (f"   {SYMBOLS[severity]} {plural(counts[severity], severity)}", "*" + severity)
            )
    if any(loader.problems for loader in state.loaders):
        tally.append(("   ▲ partly unchecked", "warning"))
    if len(tally) == 1 and state.session.turns and not state.loaders[0].loading:
        tally.append(("   ✓ no faults", "ok"))
    used: list[Span] = [(f"  {compact(tokens[0])} in / {compact(tokens[1])} out", "muted")]
    status = _status(state)
    if (
        tokens[0]
        and not state.selection.playback
        and width_of([*status, *tally, *used]) < width - 2
    ):
        return Cell([*status, *tally], right=used)
    is_tight = width_of([*status, *tally]) > width - 2
    return Cell(status, right=tally) if is_tight else Cell([*status, *tally])


def tab_labels(views: Sequence[View], width: int) -> list[str]:
    gap = "  " if width >= 100 else ""
    return [f"{number} {view.name} {gap}" for number, view in enumerate(views, 1)]


def tabs(state: SessionState, width: int) -> Cell:
    views, search, selection = state.views, state.search, state.selection
    spans = [
        (label, "*accent" if view is state.view else "muted")
        for view, label in zip(views, tab_labels(views, width), strict=True)
    ]
    right: list[Span] = []
    if search.needle:
        count = f"{len(search.hits):,}{'…' * ('search' in state.jobs)}"
        right.append((f" /{clip(search.needle, 16)} {search.hit + 1}/{count}", "warning"))
    if state.selection.filter_text:
        right.append(
            (f" filter {clip(selection.filter_text, 24)} ({len(selection.exchanges):,})", "warning")
        )
    if state.loaders[0].growing and not state.selection.following and state.session.turns:
        right.append((" G follows", "muted"))
    return Cell(spans, right=right)


def detail(state: SessionState, findings: Sequence[Finding]) -> list[Cell]:
    """The finding under the cursor with its fix, or else where the cursor is."""
    cell, chosen = state.viewport.cell if state.viewport.active else None, state.selection.finding
    place = cell.place if cell else None
    where = (
        f"{place.pointer}{' → ' + place.inner if place.inner else ''}"
        if place and place.turn
        else ""
    )
    if not findings:
        if place and place.turn:
            return [Cell([(f"turn {place.turn} {place.side} {where}", "muted")])]
        has_hint = state.selection.problems() and not state.viewport.active
        return [Cell(_NEXT_FAULT_HINT)] if has_hint else []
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


def footer(state: SessionState, findings: Sequence[Finding], width: int) -> Cell:
    """The keys that matter now."""
    live, row = state.live, state.viewport.row if state.viewport.active else None
    if state.selection.playback:
        pairs = [
            ("Space", "pause" if state.selection.playback.playing else "play"),
            ("< >", "event"),
            ("[ ]", "turn"),
            ("+ -", "speed"),
            (":", "seek"),
            ("Esc", "end"),
        ]
    else:
        sought = "hit" if state.search.needle else "difference" if state.comparison else "finding"
        pairs = [("n", f"next {sought}")]
        pairs += [("Esc", "clear")] if state.search.needle or state.selection.filter_text else []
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
