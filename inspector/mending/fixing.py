"""Applies patches to a request, and checks it again, until it is clean."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jsonpatch
from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.mending.menders import patch_for
from inspector.mending.patch import Patch
from inspector.mending.reasoning import restore_field
from inspector.mending.site import Site, Subject
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding, Mark
from inspector.model.jsontext import Json, encode, loads
from inspector.model.pointer import keys, within
from inspector.privacy.display import clip
from inspector.rules.checker import severity_of
from inspector.rules.overflow import CONTEXT_OVERFLOW
from inspector.rules.reasoning import THINKING_ALTERED, THINKING_SIGNATURE
from inspector.rules.registry import RULES
from inspector.rules.rejections import BLAMING_THE_REQUEST, signatures_in, words_of
from inspector.rules.resent import FIELD_TYPE
from inspector.rules.session import Session
from inspector.rules.suspects import FIELD_DROPPED, REQUEST_TYPE, dropped_fields

_MOST_ROUNDS = 200
_RECENT_TURNS = 1_000
_WHOLE = 1 << 60
"""The index of a change to a field that is no array."""


class Change(NamedTuple):
    rule: str
    patch: Patch
    diff: list[str]


class Mended(NamedTuple):
    body: Json
    changes: list[Change]
    left: list[Finding]
    """What is still wrong."""
    unexplained: str = ""
    """The provider's refusal, if nothing was found that it could be about."""


def is_refusable(mark: Mark) -> bool:
    """An error, or what would be one on the vendor's own host."""
    is_vendors = mark.fault is not None and severity_of(mark.fault) == "error"
    return mark.finding.severity == "error" or (is_vendors and mark.finding.severity == "warning")


def _may_be_refused(mark: Mark) -> bool:
    return is_refusable(mark) or mark.finding.phrase is not None


def _is_due_live(mark: Mark) -> bool:
    """Dropped thinking may pass, but the model is better off with it."""
    return is_refusable(mark) or mark.finding.rule == THINKING_ALTERED.id


def _undoes(mark: Mark, changes: list[Change]) -> bool:
    """Restoring the reply's thinking would bring back the block that had no signature."""
    return mark.finding.rule == THINKING_ALTERED.id and any(
        each.rule == THINKING_SIGNATURE.id and each.patch.changes_meaning for each in changes
    )


def _is_in_history(turn: Turn, mark: Mark) -> bool:
    return is_refusable(mark) and within(mark.pointer, turn.request.history_at)


def _reach(patch: Patch, history_at: str) -> dict[str, list[int]]:
    """The elements that it touches, by array."""
    reach: dict[str, list[int]] = {}
    for at in (each[key] for each in patch.operations for key in ("path", "from") if key in each):
        array = history_at if within(at, history_at) else "/".join(at.split("/")[:2])
        index = next(iter(keys(at.removeprefix(array))), "")
        reach.setdefault(array, []).extend([int(index)] if index.isdecimal() else [-1, _WHOLE])
    return reach


def _independent(changes: list[tuple[Mark, Patch]], at: str) -> Iterator[tuple[Mark, Patch]]:
    """From the end backwards, those whose nodes no patch before them has moved or changed."""
    lowest: dict[str, int] = {}
    reaches = [(_reach(patch, at), mark, patch) for mark, patch in changes]
    for reach, mark, patch in sorted(reaches, key=lambda each: -max(map(max, each[0].values()))):
        # A patch may rest on the item after the last that it touches.
        if all(array not in lowest or max(own) + 1 < lowest[array] for array, own in reach.items()):
            lowest |= {array: min(own) for array, own in reach.items()}
            yield mark, patch


class Fixer:
    """Each attempt joins a session that knows the earlier replies, as a retry would."""

    def __init__(self, session: Session, pool: BodyPool) -> None:
        self._session, self._pool = session, pool

    def _attempt(self, exchange: Exchange, data: bytes, refusal: bytes) -> tuple[Turn, list[Mark]]:
        attempt = replace(exchange, request=self._pool.split(data), turn=None, citation=None)
        # Not 400, which would promote a warning on the word of a refusal that we made up.
        attempt.status, attempt.received = 422 if refusal else 0, refusal
        attempt.failure, attempt.finished = None, True
        turn = self._session.add(attempt)
        if turn is None:
            raise ValueError("the mended request is no turn")
        marks = self._session.report.marks(turn.number, "request")
        return turn, [mark for mark in marks if mark.finding.severity != "note"]

    def mend(
        self,
        turn: Turn,
        marks: list[Mark],
        is_due: Callable[[Mark], bool],
        *,
        body: Json = None,
        refusal: bytes = b"",
        is_unattended: bool = False,
    ) -> Mended:
        """`body` is the request's, and is changed in place. A `refusal` wakes doubtful rules."""
        exchange, changes = turn.exchange, list[Change]()
        data = encode(turn.request_body())
        body, seen = loads(data) if body is None else body, {data}
        for _ in range(_MOST_ROUNDS):
            subject = Subject(turn, self._session.profile)
            patches = [
                (mark, patch)
                for mark in filter(is_due, marks)
                if (patch := patch_for(subject, mark))
                if not (is_unattended and patch.needs_client) and not _undoes(mark, changes)
            ]
            # Calls and results in another dialect's form cannot be paired until they are read.
            patches = [each for each in patches if each[0].finding.rule == FIELD_TYPE.id] or patches
            for mark, patch in _independent(patches, turn.request.history_at):
                changes.append(Change(mark.finding.rule, patch, list(patch.diff(subject.body))))
                # A copy, since the values are shared with earlier replies.
                jsonpatch.apply_patch(body, loads(encode(patch.operations)), in_place=True)
            if (data := encode(body)) in seen:
                break
            seen.add(data)
            turn, marks = self._attempt(exchange, data, refusal)
        return Mended(body, changes, [m.finding for m in marks if is_due(m) and _may_be_refused(m)])

    def mend_live(self, turn: Turn) -> Mended:
        """For a turn of this session that has not been sent yet."""
        restored: list[Change] = []
        subject, body = Subject(turn, self._session.profile), None
        for fault in dropped_fields(turn):
            if patch := restore_field(Site(subject, fault)):
                restored.append(Change(FIELD_DROPPED.id, patch, []))
                body = jsonpatch.apply_patch(body or subject.body, patch.operations)
        marks = list(self._session.report.marks(turn.number, "request"))
        if restored:
            turn, marks = self._attempt(turn.exchange, encode(body), b"")
        if not any(map(_is_due_live, marks)):
            return Mended(body, restored, [])
        mended = self.mend(turn, marks, _is_due_live, is_unattended=True)
        return mended._replace(changes=restored + mended.changes)

    def mend_saved(self, original: Turn, found: list[Mark]) -> Mended:
        """For a turn of another session, which has found these."""
        exchange, error = original.exchange, original.reply.error
        was_refused = bool(error and exchange.status in (*BLAMING_THE_REQUEST, 500))
        suspects = {_gist(m) for m in found if was_refused or m.finding.severity == "error"}

        def is_due(mark: Mark) -> bool:
            is_error = is_refusable(mark) if was_refused else mark.finding.severity == "error"
            # A patch may uncover more. An unknown field may only be newer than our types, though.
            is_new = _gist(mark) not in at_first and mark.finding.rule != REQUEST_TYPE.id
            return is_error or _gist(mark) in suspects or (was_refused and is_new)

        # With no node named, every suspect shows, and not only the first that the provider met.
        # The real refusal's signatures stay, since some rules wake only for those.
        rules = dict.fromkeys(RULES[m.finding.rule] for m in found if m.finding.phrase is None)
        phrases = (each for rule in rules if rule.on_refusal for each in rule.signatures)
        words = ", ".join(signatures_in(words_of(original), phrases)) or "no"
        refusal = encode(original.dialect.write_error(400, words)) if was_refused else b""
        turn, marks = self._attempt(exchange, encode(original.request_body()), refusal)
        at_first = set(map(_gist, marks))
        mended = self.mend(turn, marks, is_due, refusal=refusal)
        # Only the provider can tell whether the mended request fits its window.
        mended.left.extend(m.finding for m in found if m.finding.rule == CONTEXT_OVERFLOW.id)
        if error and was_refused and exchange.status != 500 and not (mended.changes or mended.left):
            return mended._replace(unexplained=clip(error.message, 300) or "no reason given")
        return mended

    def mend_history(self, original: Turn, body: Json) -> Mended:
        turn, marks = self._attempt(original.exchange, encode(body), b"")
        return self.mend(turn, marks, partial(_is_in_history, turn), body=body)

    def faults_in_history(self, original: Turn) -> list[Finding]:
        turn, marks = self._attempt(original.exchange, encode(original.request_body()), b"")
        return [mark.finding for mark in marks if _is_in_history(turn, mark)]

    @classmethod
    def before(cls, session: Session, turn: Turn) -> Fixer:
        return cls(_session_before(session, turn), BodyPool())


def _session_before(session: Session, turn: Turn) -> Session:
    """The latest turns before it, and all of the conversations that its history comes from."""
    steps = list(turn.step.backwards())
    makers = (link.dropped_from for step in steps for link in step.links)
    related = {t.conversation for t in (turn, *makers, *(step.origin for step in steps)) if t}
    scratch, count = Session(session.profile), session.turns.index(turn)
    for index, earlier in enumerate(session.turns[:count]):
        if index >= count - _RECENT_TURNS or earlier.conversation in related:
            exchange = replace(earlier.exchange, turn=earlier.number)
            scratch.graph.set_reply(scratch.graph.add(exchange, earlier.dialect), earlier.reply)
    return scratch


def with_body(session: Session, turn: Turn, body: Json) -> Turn:
    """The turn as if it had sent this, and had got the same reply."""
    exchange = replace(turn.exchange, request=BodyPool().split(encode(body)), turn=turn.number)
    return _session_before(session, turn).add(exchange) or turn


def _gist(mark: Mark) -> tuple[str, str]:
    """What a fault keeps from attempt to attempt."""
    fault = mark.fault
    return mark.finding.rule, (fault and (fault.phrase or fault.subject)) or mark.finding.message


def fix(session: Session, turn: Turn) -> Mended:
    found = [
        m for m in session.report.marks(turn.number, "request") if m.finding.severity != "note"
    ]
    return Fixer.before(session, turn).mend_saved(turn, found)
