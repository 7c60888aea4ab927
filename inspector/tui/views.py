"""The other views of a turn: findings, transcript, raw, events and changes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, islice

from msgspec.structs import replace

from inspector.analysis.changes import changes_since_parent
from inspector.analysis.rules import RULES
from inspector.analysis.turn import Step, Turn
from inspector.dialects.events import is_stream, read_events
from inspector.formats.excerpt import excerpt
from inspector.model.canonical import Call, Media, Other, Part, Reasoning, Result, Text
from inspector.model.exchange import Exchange, Headers
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding, Mark, Side
from inspector.model.jsontext import Json, try_loads
from inspector.model.pointer import within
from inspector.model.text import clip, duration, plural, quote, size
from inspector.storage.fragments import masked_stream, refit_chunks
from inspector.tui.alignment import Look
from inspector.tui.rows import (
    BLANK,
    MORE,
    Cell,
    LazyRows,
    Place,
    Row,
    Span,
    badge,
    heading,
    id_role,
    line,
    prose,
)
from inspector.tui.tree import Element, Tree, revealing, text_lines

_EXPLAINED = 12
_MESSAGES_A_PAGE = 16
_LINES_OF_A_FOLDED_TEXT = 6
_SPEAKERS = {"system": "note", "user": "accent", "assistant": "ok", "tool": "warning"}


def _finding_row(finding: Finding, lead: str = "") -> Row:
    spans = [
        (f"{SYMBOLS[finding.severity]} {lead}{finding.rule}  ", "*" + finding.severity),
        (finding.message, "text"),
    ]
    return Row(
        [Cell(spans, wraps=not lead, value=finding.message, findings=[finding])], finding=finding
    )


def findings_view(turn: Turn, everything: Sequence[Finding], look: Look) -> Sequence[Row]:
    marks = sorted(turn.marks, key=lambda mark: SEVERITIES.index(mark.finding.severity))
    rows = [heading(f"IN TURN {turn.number}", (plural(len(marks), "finding"), "muted"))]
    shown = look.folds.shown("findings", _EXPLAINED)
    for mark in marks[:shown]:
        finding = mark.finding
        rows.append(_finding_row(finding))
        began = f"; it goes back to turn {finding.origin_turn}" if finding.origin_turn else ""
        rows += prose(
            f"{finding.side} {mark.pointer}{finding.inner or ''}, {finding.span()}{began}",
            "muted",
            1,
        )
        for text, blamed in (
            excerpt(turn, replace(finding, pointer=mark.pointer))
            if finding.severity != "note"
            else ()
        ):
            rows.append(
                line(
                    ("> ", finding.severity) if blamed else ("│ ", "border"),
                    (text, finding.severity if blamed else "json"),
                    indent=1,
                )
            )
        said = [("provider ", finding.provider_message)] if finding.provider_message else []
        for label, words in (("why ", RULES[finding.rule].meaning), *said, ("fix ", finding.fix)):
            rows.append(
                line(
                    (label, "*ok" if label == "fix " else "muted"),
                    (words, "text"),
                    indent=1,
                    wraps=True,
                )
            )
        rows.append(BLANK)
    if len(marks) > shown:
        rows += [
            Row([Cell([(f"▸ {len(marks) - shown:,} more", "muted")])], "findings" + MORE, False),
            BLANK,
        ]
    if not marks:
        rows += [line(("✓ nothing is wrong in this turn", "ok")), BLANK]
    rows.append(heading("IN THE SESSION", (f"{len(everything):,} errors and warnings", "muted")))
    return LazyRows(
        rows, len(everything), lambda n: _finding_row(everything[n], everything[n].span() + "  ")
    )


def _text_rows(text: str, key: str, role: str, place: Place, look: Look) -> Iterator[Row]:
    width, opened = look.width - 4, look.folds.is_open(key, False)
    shown = text if opened else clip(text, (_LINES_OF_A_FOLDED_TEXT + 1) * width)
    lines = list(text_lines(shown, key, look.folds, width))
    for name, piece in lines if opened else lines[:_LINES_OF_A_FOLDED_TEXT]:
        more = name.endswith(MORE)
        yield Row(
            [Cell([(piece, "muted" if more else role)], 2, place=place, value=text)],
            name,
            False if more else None,
        )
    if len(lines) > _LINES_OF_A_FOLDED_TEXT:
        yield Row(
            [
                Cell(
                    [("▴ less" if opened else f"▸ all {size(len(text))}", "muted")],
                    2,
                    place=place,
                    value=text,
                )
            ],
            key,
            opened,
        )


def _part_rows(part: Part, place: Place, marks: Sequence[Mark], look: Look) -> Iterator[Row]:
    key = f"{place.side}{place.pointer}"
    findings = [
        m.finding
        for m in marks
        if m.finding.side == place.side and within(m.pointer, place.pointer)
    ]

    def summary(*spans: Span, value: Json = None) -> Row:
        return Row(
            [Cell(spans, 1, badge(findings), place=place, value=value, findings=findings)],
            key + "=",
            jump=place,
        )

    if isinstance(part, Call):
        arguments = part.text if part.problem else part.arguments
        identifier = part.id or ""
        yield summary(
            ("→ ", "muted"),
            (part.name + " ", "*text"),
            (identifier, id_role(identifier)),
            (" " + quote(arguments, 400), "json"),
            value=arguments,
        )
    elif isinstance(part, Result):
        identifier = part.id or part.name
        yield summary(
            ("← ", "muted"),
            (identifier, id_role(identifier)),
            (" is an error" * part.is_error, "warning"),
            value=part.text,
        )
        for index, inner in enumerate(part.content[:_EXPLAINED]):
            if isinstance(inner, Text):
                yield from _text_rows(inner.text, f"{key}#{index}", "muted", place, look)
            else:
                yield from _part_rows(inner, place, (), look)
    elif isinstance(part, Text | Reasoning):
        if findings or isinstance(part, Reasoning):
            yield summary(
                ("reasoning" if isinstance(part, Reasoning) else "text", "muted"), value=part.text
            )
        yield from (
            _text_rows(part.text, key, "text" if isinstance(part, Text) else "muted", place, look)
            if part.text
            else ()
        )
    elif isinstance(part, Media):
        yield summary(
            (f"{part.mime} {part.url or part.file_id or size(len(part.data) * 3 // 4)}", "muted")
        )
    elif isinstance(part, Other):
        yield summary((part.kind, "muted"))


def transcript_view(turn: Turn, look: Look) -> list[Row]:
    shown = look.folds.shown("history", _MESSAGES_A_PAGE)
    steps: list[Step] = list(islice(turn.step.backwards(), shown))[::-1]
    messages: list[tuple[str, str, Side, str, Sequence[Part]]] = (
        [("system", "", "request", "", turn.request.system)] if turn.request.system else []
    )
    for step in steps:
        role: str = "tool" if step.links and not step.is_prompt else step.message.role
        origin = f"from turn {step.origin.number}" if step.origin else ""
        held = "held by the provider" if step.depth <= turn.step.stored else origin
        messages.append((role, held, "request", step.pointer, step.message.parts))
    messages.append(("assistant", "this turn's reply", "response", "", turn.reply.parts))
    rows: list[Row] = []
    speaker = None
    for index, (role, remark, side, prefix, parts) in enumerate(messages):
        if index == bool(turn.request.system) and turn.step.depth > shown:
            rows.append(
                Row(
                    [Cell([(f"▸ {turn.step.depth - shown:,} earlier", "muted")])],
                    "history" + MORE,
                    False,
                )
            )
        if (role, remark) != speaker:
            rows.append(
                Row(
                    [Cell([(role, "*" + _SPEAKERS[role])], right=[(remark, "muted")])],
                    f"{side}{prefix}:",
                    heading=True,
                )
            )
        speaker, count = (role, remark), look.folds.shown(f"{side}{prefix}", _EXPLAINED)
        for part in parts[:count]:
            rows += _part_rows(
                part, Place(turn.number, side, prefix + part.pointer), turn.marks, look
            )
        if len(parts) > count:
            rows.append(
                Row(
                    [Cell([(f"▸ {len(parts) - count:,} more", "muted")], 1)],
                    f"{side}{prefix}{MORE}",
                    False,
                )
            )
    if turn.reply.error:
        rows += prose(f"✗ {clip(turn.reply.error.message, 2000)}", "error", 1)
    return rows


def _header_rows(headers: Headers) -> Iterator[Row]:
    for name, value in headers[:200]:
        yield Row([Cell([(f"{name}: ", "key"), (value, "text")], 1, value=value)])


def _body_rows(
    key: str,
    body: Json,
    exact: Callable[[], bytes],
    place: Place,
    marks: Sequence[Mark],
    look: Look,
) -> Iterator[Row]:
    element, by_meaning = Element(body, place), defaultdict(list)
    for mark in (m for m in marks if m.finding.side == place.side):
        by_meaning[element.meaning(key, mark.pointer, mark.finding.inner)].append(mark.finding)
    sought = look.sought if look.sought and look.sought[:2] == place[:2] else None
    wanted = [element.meaning(key, sought.pointer, sought.inner)] if sought else []
    for meaning in revealing(wanted):
        look.folds.chosen.pop(meaning, None)
    as_bytes = look.folds.is_open(key, False) or type(body) not in (dict, list)
    label = "▾ body, as its exact text" if as_bytes else "▸ body; open it for its exact text"
    own = by_meaning.get(key, [])
    yield Row(
        [Cell([(label, "muted")], right=badge(own), place=place, value=body, findings=own)],
        key,
        as_bytes,
    )
    if as_bytes:
        for name, text in text_lines(
            exact().decode(errors="replace"), key, look.folds, look.width - 2
        ):
            yield Row([Cell([(text, "text")], 1)], name, False if name.endswith(MORE) else None)
    else:
        revealed = revealing([*list(by_meaning)[-20:], *wanted])
        tree = Tree(element, key, look.folds, look.width, by_meaning, revealed, look.needle)
        yield from (Row([each.cell], each.key, each.open) for each in tree.lines(1))


def raw_view(exchange: Exchange, turn: Turn | None, look: Look) -> list[Row]:
    number, marks = (turn.number, turn.marks) if turn else (0, [])
    request = turn.request_body() if turn else try_loads(bytes(exchange.request))
    reply = turn.reply_body() if turn else try_loads(exchange.response)
    rows = [
        heading(f"{exchange.method} {exchange.url}", (size(exchange.request.size), "muted")),
        *_header_rows(exchange.request_headers),
    ]
    rows += _body_rows(
        "request", request, lambda: bytes(exchange.request), Place(number, "request"), marks, look
    )
    streamed = ", reassembled from its stream" if turn and turn.reply.streamed else ""
    rows += [
        BLANK,
        heading(
            f"HTTP {exchange.status}{streamed}" if exchange.status else "NO REPLY",
            (size(len(exchange.response)), "muted"),
        ),
    ]
    rows += prose(f"✗ {exchange.failure.detail}", "error", 1) if exchange.failure else ()
    rows += _header_rows(exchange.response_headers)
    rows += _body_rows(
        "response",
        reply,
        lambda: masked_stream(exchange.response),
        Place(number, "response"),
        marks,
        look,
    )
    for index, edit in enumerate(exchange.edits):
        rows += [BLANK, heading(f"THE {edit.side.upper()} BEFORE IT WAS EDITED")]
        rows += _body_rows(
            f"edit{index}",
            try_loads(edit.original),
            partial(masked_stream, edit.original),
            Place(0),
            (),
            look,
        )
    return rows


def events_view(turn: Turn) -> Sequence[Row]:
    exchange = turn.exchange
    if not is_stream(exchange.response):
        return [
            line(
                (
                    "This reply was not streamed."
                    if exchange.response
                    else "No event has arrived.",
                    "muted",
                )
            )
        ]
    data = masked_stream(exchange.response)
    chunks = refit_chunks(exchange.chunks, exchange.response, data)
    events, ends = list(read_events(data)), list(accumulate(chunks[1::2]))

    def seconds(index: int) -> float:
        chunk = min(bisect_left(ends, events[index][2]), len(ends) - 1)
        return chunks[2 * chunk] / 1e6 if ends else exchange.duration

    def row(index: int) -> Row:
        name, data, _ = events[index]
        gap = seconds(index) - (seconds(index - 1) if index else 0)
        text = " ".join(clip(data[:3000].decode(errors="replace"), 2000).split("\n"))
        spans = [
            (f"{seconds(index):8.3f} ", "muted"),
            (f"{'+' + duration(gap):>9}  ", "warning" if gap > 2 else "muted"),
            (name and name + " ", "*text"),
            (text, "json"),
        ]
        return Row(
            [Cell(spans, value=data.decode(errors="replace") if len(data) < 1 << 20 else text)]
        )

    totals = f"first after {duration(exchange.first_byte)}" + (
        "" if turn.reply.complete else "; no closing event"
    )
    return LazyRows(
        [heading(f" seconds       gap  {plural(len(events), 'event')}", (totals, "muted"))],
        len(events),
        row,
    )


def changes_view(turn: Turn) -> Sequence[Row]:
    if turn.parent is None:
        retry = f" It retries turn {turn.retry_of}." if turn.retry_of else ""
        return [line((f"This turn opens conversation {turn.conversation}.{retry}", "muted"))]
    changes = changes_since_parent(turn)
    breaker = next((change for change in changes if change.breaks_cache), None)
    verdict: Span = ("✓ The earlier prompt is intact, so its cache can be used.", "ok")
    if breaker:
        verdict = (
            f"▲ The prompt cache breaks at {breaker.pointer or 'the start'} ({breaker.kind}).",
            "*warning",
        )
    retry = f"a retry of turn {turn.retry_of}" if turn.retry_of else ""

    def row(index: int) -> Row:
        change = changes[index]
        place = Place(turn.number, "request", change.pointer)
        spans = [
            (f"{change.kind:9}", "warning" if change.breaks_cache else "ok"),
            (change.pointer + "  ", "muted"),
            (change.what, "text"),
        ]
        right = [(" ▲ first cache break", "*warning")] if change is breaker else []
        return Row(
            [Cell(spans, right=right, wraps=True, place=place, value=change.what)], jump=place
        )

    return LazyRows(
        [
            heading(f"SINCE TURN {turn.parent.number}", (retry, "muted")),
            line(verdict, wraps=True),
            BLANK,
        ],
        len(changes),
        row,
    )
