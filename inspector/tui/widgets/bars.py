"""The lines around the view: the header, the tabs, the detail of the cursor's row, and the keys."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from inspector.mending.menders import has_mender
from inspector.model.figures import compact, duration, plural
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding
from inspector.privacy.display import clip
from inspector.tui.drawing.cells import width_of
from inspector.tui.drawing.rows import Cell, Span, hints, worst
from inspector.tui.state.session import SessionState
from inspector.tui.views.registry import VIEWS
from inspector.tui.views.view import View

_BAR = 12


def _meter(fraction: float) -> list[Span]:
    filled = round(fraction * _BAR)
    return [("━" * filled, "accent"), ("─" * (_BAR - filled), "border")]


def _status(state: SessionState) -> list[Span]:
    loader, live = state.loader, state.live
    if playback := state.selection.playback:
        label = f"{'▶ playing' if playback.playing else '‖ paused'} {playback.speed:g}× "
        meter = _meter(playback.clock / playback.length)
        return [(label, "*accent"), *meter, (f" {duration(playback.clock)}", "muted")]
    if live:
        settings, child = live.recorder.settings, live.child
        ended = f" · command ended ({child.status()})" if child and not live.child_runs else ""
        holding = f" · break on {' '.join(settings.breakpoints)}" if settings.breakpoints else ""
        verb = ("replay" if settings.replay else "record") + ("ed on" if ended else "ing")
        light = "● ", "muted" if ended else "error"
        return [light, (f"{verb} {settings.address}", "*text"), (ended + holding, "muted")]
    files = (Path(source.label).name for each in state.loaders for source in each.sources)
    name = clip(", ".join(files), 40), "*text"
    if loader.loading:
        return [name, (" ", "text"), *_meter(loader.progress), (f" {loader.progress:.0%}", "muted")]
    return [("● following ", "error"), name] if loader.growing else [name]


def header(state: SessionState, width: int) -> Cell:
    playback = state.selection.playback
    if state.live and state.live.alarm:
        return Cell([(f"✗ {state.live.alarm}", "*error")])
    if playback:
        counts = Counter(finding.severity for finding in state.selection.problems())
    else:
        counts = sum((Counter(loader.session.counts) for loader in state.loaders), Counter())
    tally = [(f"   {plural(len(state.selection.visible_turns()), 'turn')}", "text")]
    for severity in SEVERITIES[:2]:
        if count := counts[severity]:
            tally.append((f"   {SYMBOLS[severity]} {plural(count, severity)}", "*" + severity))
    if any(loader.problems for loader in state.loaders):
        tally.append(("   ▲ partly unchecked", "warning"))
    if len(tally) == 1 and state.session.turns and not state.loader.loading:
        tally.append(("   ✓ no faults", "ok"))
    used = [(f"  {compact(state.input_tokens)} in / {compact(state.output_tokens)} out", "muted")]
    status = _status(state)
    spare = width - 2 - width_of([*status, *tally])
    if state.input_tokens and not playback and width_of(used) < spare:
        return Cell([*status, *tally], right=used)
    return Cell(status, right=tally) if spare < 0 else Cell([*status, *tally])


def tab_labels(views: Sequence[View], width: int) -> list[str]:
    """In the roomiest form that fits."""
    for form in ("{} {}   ", "{} {} ", "{}{} ", "{} {:.4} "):
        labels = [form.format(VIEWS.index(view) + 1, view.name) for view in views]
        if len("".join(labels).rstrip()) <= width - 2:
            break
    return labels


def tabs(state: SessionState, width: int) -> Cell:
    views, search, selection = state.views, state.search, state.selection
    spans = [
        (label, "*accent" if view is state.view else "muted")
        for view, label in zip(views, tab_labels(views, width), strict=True)
    ]
    right: list[Span] = []
    if search.needle:
        count = f"{len(search.hits):,}{'…' if 'search' in state.jobs else ''}"
        right.append((f" /{clip(search.needle, 16)} {search.hit + 1}/{count}", "warning"))
    if selection.filter_text:
        text = clip(selection.filter_text, 24)
        right.append((f" filter {text} ({len(selection.exchanges):,})", "warning"))
    elif folded := 0 if selection.playback else selection.listing.folded:
        label = plural(folded, "side request") if width >= 100 else f"{folded:,} side"
        right += [(f" {label} ", "muted"), ("S", "*accent")]
    if state.loader.growing and not state.selection.following and state.session.turns:
        right.append((" G follows", "muted"))
    return Cell(spans, right=right)


def detail(state: SessionState, findings: Sequence[Finding]) -> list[Cell]:
    """The finding under the cursor with its fix, or else where the cursor is."""
    cell = state.viewport.cell if state.viewport.active else None
    place = cell.place if cell and cell.place and cell.place.turn else None
    where = place.pointer if place else ""
    if place and place.inner:
        where += f" → {place.inner}"
    finding = state.selection.finding if state.selection.finding in findings else worst(findings)
    if finding is None:
        if place:
            return [Cell([(f"turn {place.turn} {place.side} {where}", "muted")])]
        if state.viewport.active or not state.selection.problems():
            return []
        hint = [("n", "*accent"), (" goes to the next one.", "muted")]
        return [Cell([("No fault in this turn. ", "muted"), *hint])]
    count = sum(each is not finding and each.follows_from is not finding for each in findings)
    others = f" (+{count} more)" if count else ""
    target = f"on {finding.target}: " if finding.target else ""
    resent = f" ({finding.span()})" if finding.last_turn != finding.turn else ""
    recovered = f" ✓ recovered in turn {finding.recovered_in}" if finding.recovered_in else ""
    said = [
        (f"{SYMBOLS[finding.severity]} ", "*" + finding.severity),
        (target + finding.message, "*text"),
        (recovered, "ok"),
        (f"{resent}{others}  {finding.rule}  {where or finding.pointer}", "muted"),
        (f"  {Path(cited.file).name}:{cited.line}" if (cited := finding.citation) else "", "muted"),
    ]
    return [Cell(said, wraps=True), Cell([("fix ", "*ok"), (finding.fix, "text")], wraps=True)]


def _keys_that_matter(state: SessionState, findings: Sequence[Finding]) -> dict[str, str]:
    if playback := state.selection.playback:
        keys = {"Space": "pause" if playback.playing else "play"}
        return keys | {"< >": "event", "[ ]": "turn", "+ -": "speed", ":": "seek", "Esc": "end"}
    row, sought = state.viewport.active_row, "difference" if state.comparison else "finding"
    keys = {"n": "next hit" if state.search.needle else f"next {sought}"}
    if state.search.needle or state.selection.filter_text:
        keys["Esc"] = "clear"
    turn, conversations = state.selection.turn, state.session.conversations
    marks = state.session.report.marks(turn.number, "request") if turn and findings else ()
    if any(mark.finding.severity == "error" and has_mender(mark) for mark in marks):
        keys["F"] = "mend"
    if row and any(finding.schema_pointer for finding in findings):
        keys["s"] = "schema"
    if row and (row.open is not None or row.jump):
        keys["Enter"] = "fold" if row.open else "open"
    if row and row.call:
        keys |= {"r": "result", "d": "declaration"}
    if turn and conversations.spawned_in(turn):
        keys["a"] = "sub-agent"
    elif turn and conversations.of(turn).spawn:
        keys["a"] = "caller"
    keys["Tab"] = "list" if row else "view"
    keys |= {"e": "export", "/": "search", "f": "filter"}
    has_panes = len(state.viewport.titles) > 1
    if has_panes:
        keys["←→"] = "pane"
    keys |= {"y": "copy", "z": "zoom"} if row else {"Space": "play", "R": "resend"}
    if row and has_panes and state.panes.translates(turn):
        keys["v"] = "dialect"
    if state.live and not state.live.recorder.settings.replay:
        keys["b"] = "break"
    return keys


def footer(state: SessionState, findings: Sequence[Finding], width: int) -> Cell:
    always = [*hints({"?": "keys"}), ("q", "*accent"), (" quit", "text")]
    room = width - width_of(always) - 2
    return Cell(hints(_keys_that_matter(state, findings), room), right=always)
