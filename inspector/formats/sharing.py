"""From a session to what is exported: chosen, translated, redacted, shrunk and checked again."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from inspector.analysis.limits import Profile
from inspector.analysis.portability.adapt import Loss
from inspector.analysis.portability.translate import Translator
from inspector.analysis.requests import dialect_of
from inspector.analysis.session import Session
from inspector.dialects import host_and_path, named
from inspector.formats.redaction import Redactor, count_redactions, describe_redactions
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.finding import SEVERITIES, Finding
from inspector.model.text import plural

_RANGE = re.compile(r"\s*(\d{1,9})\s*(-\s*(\d{1,9})?)?\s*")


@dataclass(frozen=True)
class Options:
    turns: str | None = None
    """Such as `3-5,9` or `12-`."""
    dialect: str | None = None
    model: str | None = None
    minimize: bool = False
    finding: str | None = None
    """What to keep when minimizing: a rule, a turn, or `RULE@TURN`."""
    anonymize: bool = False
    redact: tuple[str, ...] = ()


@dataclass
class Shareable:
    session: Session
    redactions: dict[str, int]
    losses: list[Loss] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What the user should be told about the export."""


def _numbered(exchanges: Sequence[Exchange]) -> dict[int, Exchange]:
    turns, number = {}, 0
    for exchange in filter(dialect_of, exchanges):
        number = max(exchange.turn or 0, number + 1)
        turns[number] = exchange
    return turns


def _chosen_turns(spec: str, numbers: list[int]) -> set[int]:
    chosen: set[int] = set()
    for piece in spec.split(","):
        if not (found := _RANGE.fullmatch(piece)):
            raise InspectorError(f"{spec!r} is not a range of turns, such as 3-5 or 2,7-")
        first = int(found[1])
        last = int(found[3] or numbers[-1]) if found[2] else first
        chosen |= {number for number in numbers if first <= number <= last}
    if not chosen:
        raise InspectorError(f"no turn is in {spec}; the turns are {numbers[0]} to {numbers[-1]}")
    return chosen


def chosen_finding(spec: str | None, session: Session) -> Finding:
    """By default the first error. A provider's error comes after the finding that explains it."""
    rule, _, turn = (spec or "").rpartition("@") if "@" in (spec or "") else (spec or "", "", "")
    rule, turn = ("", rule) if rule.isdecimal() else (rule, turn)
    candidates = [
        finding
        for finding in session.ordered_findings()
        if rule in ("", finding.rule)
        and turn in ("", str(finding.turn))
        and (spec or finding.severity != "note")
    ]
    if not candidates:
        raise InspectorError(
            f"no finding matches {spec!r}"
            if spec
            else "there is no error or warning to minimize to"
        )
    return min(
        candidates, key=lambda f: SEVERITIES.index("error" if _explains(f, session) else f.severity)
    )


def _explains(finding: Finding, session: Session) -> bool:
    rejected = (
        f for f in session.findings if f.rule == "provider-error" and f.turn == finding.turn
    )
    return finding.severity == "warning" and finding.side == "request" and any(rejected)


def _selected(exchanges: Sequence[Exchange], options: Options) -> tuple[list[Exchange], list[Loss]]:
    """Chosen turns keep their numbers. A whole session keeps its providers' other exchanges."""
    turns = _numbered(exchanges)
    chosen = _chosen_turns(options.turns or "0-", list(turns))
    if options.dialect:
        translator = Translator(named(options.dialect), options.model)
        source = Session.of(exchanges, check=False)
        return translator.exchanges(
            t for t in source.turns if t.number in chosen
        ), translator.losses
    if options.model:
        raise InspectorError("a model is for a translation; name the dialect too")
    if options.turns:
        return [replace(turns[number], turn=number) for number in sorted(chosen)], []
    hosts = {host_and_path(exchange.url)[0] for exchange in turns.values()}
    return [each for each in exchanges if host_and_path(each.url)[0] in hosts], []


def _rules(findings: Iterable[Finding]) -> Counter[tuple[str, int]]:
    return Counter((f.rule, f.turn) for f in findings if f.severity != "note")


def _recheck(doing: str, before: Session, after: Session) -> list[str]:
    old, new = _rules(before.findings), _rules(after.findings)
    return [
        *(f"{doing} could not keep {rule} in turn {turn}" for rule, turn in old - new),
        *(f"{doing} added {rule} in turn {turn}" for rule, turn in new - old),
    ]


def prepare(
    recorded: Sequence[Exchange], options: Options, profile: Profile | None = None
) -> Shareable:
    exchanges, losses = _selected(recorded, options)
    remarks = []
    redactor = Redactor(options.redact)
    session = Session.of(redactor.exchanges(exchanges), profile)
    if redactor.changed_a_body:
        remarks += _recheck("redacting", Session.of(exchanges, profile), session)
    losses = [replace(loss, what=redactor.text(loss.what)) for loss in losses]
    if options.minimize or options.finding:
        from inspector.formats.minimize import minimize

        finding = chosen_finding(options.finding, session)
        if small := minimize(session, finding):
            session = Session.of(small, profile)
            remarks.append(
                f"minimized to {plural(len(small), 'turn')}, keeping {finding.rule} of turn "
                f"{finding.turn}"
            )
        else:
            remarks.append(
                f"not minimized: {finding.rule} could not be kept without the other turns"
            )
    if options.anonymize:
        from inspector.formats.anonymize import anonymize

        before, session = session, Session.of(anonymize(session), profile)
        remarks += _recheck("anonymizing", before, session) or [
            "anonymized, and every error and warning is kept"
        ]
    redactions = count_redactions(session.exchanges)
    if redactions:
        remarks.append(f"redacted: {describe_redactions(redactions)}")
    if losses:
        remarks.append(
            f"{plural(len(losses), 'thing')} did not cross unchanged; the trace and `inspector "
            "audit` list them"
        )
    return Shareable(session, redactions, losses, remarks)
