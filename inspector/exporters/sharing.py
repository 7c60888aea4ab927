"""From a session to what is exported: chosen, translated, redacted, shrunk and checked again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.standalone import StandaloneRequests
from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS, named
from inspector.dialects.detection import dialect_of, host_and_path
from inspector.dialects.endpoints import is_model_api
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, Finding
from inspector.model.patterns import lazy_pattern
from inspector.model.provenance import labels_of
from inspector.privacy.redaction import Redactor, count_redactions, describe_redactions
from inspector.providers import locate, vendor_of
from inspector.providers.limits import Profile
from inspector.rules.registry import RULES
from inspector.rules.rejections import BLAMING_THE_REQUEST, PROVIDER_ERROR
from inspector.rules.session import Session
from inspector.translation.adapt import Loss
from inspector.translation.translate import Translator
lazy from inspector.privacy.anonymize import anonymize
lazy from inspector.privacy.minimize import minimize, rejected_turn

_REFERS_BACK = b'"previous_response_id"'
_CONTENT_REMAINS = "prompts, arguments and results remain: read them before you post, or anonymize"
_RANGE = lazy_pattern(r"\s*(\d{1,9})\s*(-\s*(\d{1,9})?)?\s*")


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
    standalone: bool = False
    """Each request must work alone over HTTP, as in a script that sends it again."""


@dataclass
class Shareable:
    """A session that is safe to write out. Exporters read nothing else."""

    session: Session
    redactions: dict[str, int]
    losses: list[Loss]
    remarks: list[str]
    """What the user should be told about the export."""
    caveats: list[str]
    """Those of the remarks that its reader needs too: how it differs from the recording."""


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
    """By default the first error that the agent did not recover from."""
    rule, _, turn = (spec or "").partition("@")
    if rule.isdecimal():
        rule, turn = "", rule
    candidates = [
        finding
        for finding in session.ordered_findings()
        if rule in ("", finding.rule)
        and turn in ("", str(finding.turn))
        and (spec or finding.severity != "note")
    ]
    if spec and not candidates:
        raise InspectorError(f"no finding matches {spec!r}; `inspector check` lists them")
    if not candidates:
        raise InspectorError("there is no error or warning to minimize to")
    rejected = {f.turn for f in session.findings if f.rule == PROVIDER_ERROR.id}

    def rank(finding: Finding) -> tuple[int, bool]:
        """A warning on a request that the provider rejected ranks with the errors."""
        suspect = finding.severity == "warning" and finding.side == "request"
        grade = 0 if suspect and finding.turn in rejected else SEVERITIES.index(finding.severity)
        return grade, finding.recovered_in is not None

    return min(candidates, key=rank)


def _selected(exchanges: Sequence[Exchange], options: Options) -> tuple[list[Exchange], list[Loss]]:
    """Chosen turns keep their numbers. A whole session keeps its providers' other exchanges."""
    turns = _numbered(exchanges)
    chosen = _chosen_turns(options.turns or "0-", list(turns))
    if options.dialect:
        translator = Translator(named(options.dialect), options.model)
        source = Session.of(exchanges, check=False).seal()
        translated = translator.exchanges(turn for turn in source.turns if turn.number in chosen)
        return translated, translator.losses
    if options.model:
        raise InspectorError("a model is for a translation; name the dialect too")
    if options.turns:
        return [replace(turns[number], turn=number) for number in sorted(chosen)], []
    hosts = {host_and_path(exchange.url)[0] for exchange in turns.values()}
    return [e for e in exchanges if host_and_path(e.url)[0] in hosts or _is_vendors_api(e.url)], []


def _is_vendors_api(url: str) -> bool:
    """A client may list models on another of its vendor's hosts, and do so again in a replay."""
    return is_model_api(url) and any(
        locate(each, url)[1] for each in DIALECTS.values() if not vendor_of(each).is_self_hosted
    )


def _rules(session: Session) -> Counter[tuple[str, int]]:
    return Counter((f.rule, f.turn) for f in session.findings if f.severity != "note")


def _recheck(doing: str, old: Counter[tuple[str, int]], after: Session) -> list[str]:
    new = _rules(after)
    lost = [f"{doing} could not keep {rule} in turn {turn}" for rule, turn in old - new]
    return lost + [f"{doing} added {rule} in turn {turn}" for rule, turn in new - old]


def _standalone(recorded: Sequence[Exchange]) -> tuple[Sequence[Exchange], list[str]]:
    if not any(e.method == "WS" or _REFERS_BACK in e.request.envelope() for e in recorded):
        return recorded, []
    session = Session.of(recorded, check=False)
    requests = StandaloneRequests()
    written = {turn.exchange: requests.exchange(turn) for turn in session.turns}
    remarks = []
    if any(old is not new for old, new in written.items()):
        remarks.append("history that only a connection held is written out, for plain HTTP")
    if lacking := next(filter(requests.is_incomplete, session.turns), None):
        remarks.append(
            f"turn {lacking.number} continues a conversation whose start is not in the file, so it "
            "cannot be sent alone"
        )
    return [written.get(exchange, exchange) for exchange in recorded], remarks


def _unexplained_error(session: Session, turn: Turn) -> Finding | None:
    """The provider's refusal of this turn, if no rule accounts for it."""
    found = session.faults_in(turn)
    is_explained = any(each.side == "request" and each.severity == "error" for each in found)
    if is_explained or turn.exchange.status not in BLAMING_THE_REQUEST:
        return None
    return next((each for each in found if each.rule == PROVIDER_ERROR.id), None)


def _minimized(session: Session, spec: str | None) -> tuple[Session, str]:
    finding = chosen_finding(spec, session)
    turn = session.turn(finding.turn)
    unexplained = _unexplained_error(session, turn)
    if unexplained and spec in (None, str(finding.turn)):
        finding = unexplained

    def findings_of(exchanges: list[Exchange]) -> list[Finding]:
        return Session.of(exchanges, session.profile).findings

    small: list[Exchange] | None
    if finding.rule == PROVIDER_ERROR.id:
        small = rejected_turn(turn)
        kept = f"the request of turn {finding.turn} whole: any part of it could be the cause"
    elif RULES[finding.rule].needs_whole_turns:
        hops, earlier = session.graph.hops.pair_of(turn), turn.last_accepted()
        needed = [*([earlier] if earlier and finding.waste else []), *(hops or [turn])]
        small = [replace(each.exchange, turn=each.number) for each in needed]
        small = small if any(each.rule == finding.rule for each in findings_of(small)) else None
        kept = f"{finding.rule} of turn {finding.turn}, with its requests whole"
    else:
        small = minimize(session.graph, finding, session.findings, findings_of)
        kept = f"{finding.rule} of turn {finding.turn}"
        if turn.reply.error and finding.side == "request" and not finding.provider_message:
            kept += "; the provider's words do not confirm that it is the cause"
    if small is None:
        return session, f"not minimized: {finding.rule} could not be kept without the other turns"
    remark = f"minimized to {plural(len(small), 'turn')}, keeping {kept}"
    if not small[-1].turn and len(small) != finding.turn:
        remark += f" (now turn {len(small)})"
    return Session.of(small, session.profile), remark


def _anonymous_turns(session: Session, whole: Session) -> list[Exchange]:
    phrases = (phrase for rule in RULES.values() for phrase in rule.signatures)
    return anonymize(session.turns, session.findings, whole=whole.turns, error_phrases=phrases)


class _Anonymized(NamedTuple):
    """All that is needed of a session once it is anonymized."""

    exchanges: list[Exchange]
    rules: Counter[tuple[str, int]]
    unexplained: int | None
    """The first turn with an error that no rule explains."""

    @classmethod
    def of(cls, session: Session, whole: Session) -> _Anonymized:
        refused = next(filter(partial(_unexplained_error, session), session.turns), None)
        number = refused.number if refused else None
        return cls(_anonymous_turns(session, whole), _rules(session), number)


def _checked_again(anonymized: _Anonymized, profile: Profile | None) -> tuple[Session, list[str]]:
    anonymous = Session.of(anonymized.exchanges, profile).seal()
    remarks = _recheck("anonymizing", anonymized.rules, anonymous)
    if refused := anonymized.unexplained:
        remarks.append(
            f"anonymized; no rule explains the error of turn {refused}, so its cause may be "
            "among the values that were replaced"
        )
    remarks = remarks or ["anonymized, and every error and warning is kept"]
    if any(RULES[finding.rule].on_usage for finding in anonymous.findings):
        remarks.append("the texts have other lengths now, so estimates of tokens are not the run's")
    return anonymous, remarks


def redacted(recorded: Sequence[Exchange], profile: Profile) -> Session:
    """As an export would have it, for showing."""
    return Session.of(Redactor(()).exchanges(_selected(recorded, Options())[0]), profile).seal()


def prepare(
    recorded: Sequence[Exchange], options: Options, profile: Profile | None = None
) -> Shareable:
    recorded, remarks = _standalone(recorded) if options.standalone else (recorded, [])
    exchanges, losses = _selected(recorded, options)
    redactor = Redactor(options.redact)
    cleaned = redactor.exchanges(exchanges)
    # A session takes much memory, so each is let go before the next is made.
    before = _rules(Session.of(exchanges, profile)) if redactor.changed_a_body else None
    del exchanges
    session = whole = Session.of(cleaned, profile).seal()
    if before is not None:
        remarks += _recheck("redacting", before, session)
    others = 0
    if options.minimize or options.finding:
        session, remark = _minimized(session, options.finding)
        remarks.append(remark)
        others = whole.counts["error"] - session.counts["error"]
    if options.anonymize:
        anonymized = _Anonymized.of(session, whole)
        del session, whole, cleaned
        session, checked = _checked_again(anonymized, profile)
        remarks += checked
        if losses:  # A loss quotes the source, so take those of the anonymized source.
            source = Session.of(recorded, check=False)
            losses = _selected(_anonymous_turns(source, source), options)[1]
    losses = [
        replace(loss, what=redactor.text(loss.what), pointer=redactor.text(loss.pointer))
        for loss in losses
    ]
    labels = labels_of(exchange.rebuilt for exchange in session.exchanges)
    caveats = [f"the requests are {label}" for label in labels] + remarks
    remarks = caveats[:]
    if others > 0 and not options.finding:
        remarks.append(f"left out: {plural(others, 'other error')}, which --finding can pick")
    redactions = count_redactions(session.exchanges)
    if redactions:
        remarks.append(f"redacted: {describe_redactions(redactions)}")
    if losses:
        changed = f"{plural(len(losses), 'thing')} did not cross unchanged"
        remarks.append(f"{changed}; the trace and `inspector audit` list them")
    if not options.anonymize:
        remarks.append(_CONTENT_REMAINS)
    return Shareable(session, redactions, losses, remarks, caveats)
