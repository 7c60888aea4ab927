"""What ties a turn to others: the results that it brings, its sub-agents and its scripts."""

from collections.abc import Iterator
from itertools import islice

from inspector.analysis.conversations import Conversation
from inspector.analysis.scripts import script_of
from inspector.analysis.turn import Link, SentCall, Step, Turn
from inspector.model.canonical import Call
from inspector.model.figures import plural
from inspector.tui.drawing.rows import Cell, Span, id_role
from inspector.tui.views.panes.content import WirePane

_MOST_WAITING = 24
_FATES = {
    "wrong-id": "answers no call",
    "orphan": "answers no call",
    "duplicate": "answers it again",
}


def brought(turn: Turn) -> list[tuple[Step, Link]]:
    """The results that a request has and its parent had not, oldest first."""
    return [(step, link) for step in list(turn.newest_steps())[::-1] for link in step.links]


def left_waiting(turn: Turn) -> list[SentCall]:
    """The calls that a request owes a result, those whose result has a wrong id among them."""
    misaddressed = [link.sent for _, link in brought(turn) if link.sent and link.kind == "wrong-id"]
    groups = turn.step.waiting.backwards() if turn.step.waiting else ()
    waiting = (sent for group in groups for sent in group.calls if not sent.call.may_wait)
    return [*misaddressed, *islice(waiting, _MOST_WAITING)]


def is_faulty(link: Link, step: Step) -> bool:
    return link.kind in _FATES and not (link.kind == "orphan" and step.blind)


def _made(sent: SentCall) -> str:
    return sent.call.name + (f", turn {sent.origin.number}" if sent.origin else "")


def _label(kind: str, identifier: str | None) -> list[Span]:
    named = (identifier, id_role(identifier)) if identifier else ("(no id)", "muted")
    return [(f"{kind} ", "muted"), named]


def result_cell(pane: WirePane, step: Step, link: Link) -> Cell:
    """A result against the call that it answers."""
    identifier = pane.result(link.result, step, pane.turn).identifier
    marks = pane.marks_in(pane.turn, "request", step.pointer + link.result.pointer)
    state: list[Span] = [(" ─▶ a call that the provider holds", "muted")]
    if is_faulty(link, step):
        state = [(f" {_FATES[link.kind]} ✗", "*error")]
    elif link.sent:
        state = [(f" ─▶ {_made(link.sent)} ", "muted"), ("✓", "ok")]
    findings = [mark.finding for mark in marks] if is_faulty(link, step) else []
    return Cell(_label("result", identifier), right=state, value=identifier, findings=findings)


def waiting_cell(pane: WirePane, sent: SentCall) -> Cell:
    identifier, number = pane.sent_id(sent), sent.origin.number if sent.origin else None
    own = (mark.finding for mark in pane.marks if mark.finding.origin_turn == number)
    findings = [f for f in own if f.side == "request" and (sent.call.id or "") in f.message]
    spans = [*_label("call  ", identifier), (f" {sent.call.name}", "muted")]
    return Cell(spans, right=[(" left waiting ✗", "*error")], value=identifier, findings=findings)


def script_cell(pane: WirePane, call: Call) -> Cell | None:
    script = script_of(call, pane.turn)
    if script is None:
        return None
    spans: list[Span] = [("script calls ", "muted")]
    for name, count in script.calls.most_common(12):
        label = name + (f" ×{count}" if count > 1 else "")
        is_unknown = name in script.undeclared
        spans.append((f"{label} (undeclared)", "*error") if is_unknown else (label, "text"))
        spans.append((", ", "muted"))
    return Cell(spans[:-1] if script.calls else [("script calls no tool", "muted")], 1, wraps=True)


def started_by(pane: WirePane, call: Call) -> Iterator[Conversation]:
    spawned = pane.session.conversations.spawned_in(pane.turn)
    return (each for each in spawned if each.spawn and each.spawn.call.pointer == call.pointer)


def sub_agent_cell(conversation: Conversation) -> Cell:
    count, first = plural(len(conversation.turns), "turn"), conversation.turns[0].number
    said = f" {count}, from turn {first}"
    return Cell([(f"↳ {conversation.name}", "accent"), (said, "muted")], 1)


def spawner_cell(conversation: Conversation, caller: Turn, call: Call) -> Cell:
    said = f" started by {call.name} in turn {caller.number}"
    return Cell([(f"↳ {conversation.name}", "accent"), (said, "muted")])
