"""The findings of a session, and which of them each turn has. The graph knows nothing of them."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Sequence, Set
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import astuple

from inspector.analysis.turn import Step, Turn, TurnNodes, Waiting
from inspector.analysis.window import WindowMeter
from inspector.dialects.base import Dialect
from inspector.dialects.constraints import Trait
from inspector.model.canonical import Toolset
from inspector.model.chains import fold_chain
from inspector.model.exchange import INJECTED, header
from inspector.model.finding import SEVERITIES, Fault, Finding, Mark, Severity, Side
from inspector.model.jsontext import Json
from inspector.model.pointer import keys, nearest, parent
from inspector.model.provenance import Citation
from inspector.privacy.secrets import mask
from inspector.providers import quirks_of
from inspector.providers.limits import Profile
from inspector.rules.blame import blame
from inspector.rules.carried import Carried, Carriers, after_prompt, with_faults
from inspector.rules.checker import Checker, finding_of, severity_of
from inspector.rules.incomplete import silenced
from inspector.rules.recovery import BadCall, note_recoveries
from inspector.rules.rejections import open_question
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.suspects import likeliest

_CLAUDES_OWN: frozenset[Trait] = frozenset(
    ("serves-claude", "thinking-budget", "kept-thinking", "signed-thinking", "strict-mode")
)


def _tokens_of(turn: Turn) -> int:
    """A gateway's inner hop is counted with the outer one."""
    return 0 if turn.outer else turn.reply.usage.input + turn.reply.usage.output


class _TurnMarks(Struct):
    conversation: int
    envelope: Sequence[Mark] = ()
    carried: Sequence[Carried] = ()
    """The chains of its declarations, of its history, and of its calls with no result."""
    request: Sequence[Mark] = ()
    reply: Sequence[Mark] = ()
    bad_calls: Sequence[BadCall] = ()
    """Those of its conversation that have not been made good."""

    def in_request(self) -> list[Mark]:
        inherited = (mark for last in self.carried for mark in last.marks())
        return [*self.envelope, *inherited, *self.request]


class _Checked:
    """A checker with all that it has found in what is resent."""

    def __init__(self, checker: Checker, off: Set[str]) -> None:
        self.checker, self._off = checker, off
        self.context_for: Callable[..., TurnContext] = partial(
            TurnContext, *astuple(checker.context)
        )
        self.toolsets: dict[Toolset, tuple[Carried | None, Carriers]] = {}
        self.steps: dict[Step, Carried | None] = {}
        self.waiting: dict[Waiting, Carried | None] = {}

    def enabled(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        """A reader notes its faults whether or not their rules are on."""
        return [fault for fault in faults if fault.rule not in self._off] if self._off else faults


class Report:
    """Checks each request and reply once. A fault that is resent stays one finding."""

    def __init__(self, profile: Profile, rules: Collection[Rule]) -> None:
        self.findings: list[Finding] = []
        self.counts = dict.fromkeys(SEVERITIES, 0)
        """A provider's error that only confirms another finding is not counted."""
        self.failures: dict[str, str] = {}
        """By rule: what to say of the first time that it raised."""
        self._profile, self._rules = profile, rules
        self.severities = profile.severities
        self.meter = WindowMeter()
        self.revision = 0
        """It goes up when a known finding is regraded, or turns out to be a repeat."""
        self._tokens = 0
        self._conditions = [(rule, rule.applies) for rule in rules if rule.applies]
        self._checked: dict[tuple[object, ...], _Checked] = {}
        self._latest: tuple[tuple[object, ...], _Checked] | None = None
        self._carriers: dict[tuple[int, str], Carriers] = {}
        self._known: dict[tuple[object, ...], Finding] = {}
        self._marks: dict[int, _TurnMarks] = {}

    def marks(self, turn: int, side: Side) -> Sequence[Mark]:
        if (own := self._marks.get(turn)) is None:
            return ()
        return own.in_request() if side == "request" else own.reply

    def broken_rules(self, turn: int) -> set[str]:
        """Those of a turn's request, without a pass over its marks."""
        own = self._marks.get(turn, _TurnMarks(0))
        rules = {mark.finding.rule for mark in (*own.envelope, *own.request)}
        return rules.union(*(last.rules for last in own.carried))

    def common(self) -> dict[tuple[object, ...], Finding]:
        """The findings that any conversation of a dialect may have, by what makes them the same."""
        known = self._known.items()
        return {
            (key[0].name, *key[1:]): found for key, found in known if isinstance(key[0], Dialect)
        }

    def go_on_from(self, earlier: Report, scopes: Container[object]) -> None:
        """Take over the earlier counts and findings, so that no resent fault is reported again."""
        self._known |= {key: found for key, found in earlier._known.items() if key[0] in scopes}
        self.findings, self.counts, self.failures = [], earlier.counts, earlier.failures
        self._tokens = earlier._tokens

    def seal(self) -> None:
        """Nothing more may be checked."""
        del self._checked, self._latest, self._carriers

    def check_request(self, turn: Turn) -> None:
        own = self._marks[turn.number] = _TurnMarks(turn.conversation)
        checked, context = self._prepare(turn, own)
        checker, toolset = checked.checker, turn.request.toolset
        marker = _Marker(self, turn, "request")

        def through_step(last: Carried | None, step: Step) -> Carried | None:
            if step.node is None:
                return None
            last = after_prompt(last) if last and step.is_prompt else last
            faults = checker.step(step, context)
            return with_faults(last, checked.enabled(faults)) if faults else last

        def through_waiting(last: Carried | None, waiting: Waiting) -> Carried | None:
            return with_faults(last, checker.waiting(waiting.calls, context))

        if toolset not in checked.toolsets:
            faults = checked.enabled(checker.toolset(toolset))
            checked.toolsets[toolset] = with_faults(None, faults), Carriers()
        declared, declarers = checked.toolsets[toolset]
        in_steps = fold_chain(turn.step, checked.steps, None, through_step)
        unanswered = fold_chain(turn.step.waiting, checked.waiting, None, through_waiting)
        if turn.request.faults and not turn.exchange.lacks("settings"):
            own.envelope = marker.once(checked.enabled(turn.request.faults), turn.dialect)
        if declared:
            marker.carry(declarers, declared, turn.dialect)
        for kind, last in (("steps", in_steps), ("waiting", unanswered)):
            if last or (self._carriers and (turn.conversation, kind) in self._carriers):
                carriers = self._carriers.setdefault((turn.conversation, kind), Carriers())
                marker.carry(carriers, last, turn.conversation)
        own.carried = tuple(filter(None, (declared, in_steps, unanswered)))
        own.request = marker.once(checker.request(context), turn.conversation)
        self._note_failures(checker, turn)

    def _marks_of(self, turn: Turn) -> _TurnMarks:
        known = self._marks.get(turn.number)
        return known or self._marks.setdefault(turn.number, _TurnMarks(turn.conversation))

    def check_reply(self, turn: Turn, body: Json) -> None:
        own = self._marks_of(turn)
        checked, context = self._prepare(turn, own)
        faults = checked.enabled(checked.checker.reply(context))
        self._tokens += _tokens_of(turn)
        self._note_failures(checked.checker, turn)
        if faults:
            own.reply = self._reply_marks(turn, body, faults)
        before = self._marks.get(turn.parent.number) if turn.parent else None
        if faults or (before and before.bad_calls):
            own.bad_calls = note_recoveries(turn, own.reply, before.bad_calls if before else ())

    def check_refusal(self, turn: Turn) -> None:
        """Call it before the reply is checked, which ties the error to what is found here."""
        own = self._marks_of(turn)
        marks = own.in_request()
        is_open, named = open_question(turn, marks)
        if is_open:
            checked, context = self._prepare(turn, own)
            faults = checked.checker.refusal(context)
            self._note_failures(checked.checker, turn)
            nearest_node = TurnNodes(turn).nearest_in_request
            known = {nearest_node(m.pointer) for m in marks if m.finding.severity != "note"}
            new = [f for f in faults if nearest_node(f.pointer) not in known]
            marker = _Marker(self, turn, "request")
            own.request = [*own.request, *marker.once(likeliest(new, named), turn.conversation)]

    def check_usage(self, turn: Turn) -> None:
        """Call it before the reply is checked, like `check_refusal`."""
        own = self._marks_of(turn)
        checked, context = self._prepare(turn, own)
        for fault in checked.checker.usage(context):
            self._add_to_request(turn, fault, turn.dialect if fault.waste else turn.conversation)
        self._note_failures(checked.checker, turn)

    def _add_to_request(self, turn: Turn, fault: Fault, scope: object) -> None:
        own = self._marks[turn.number]
        marker = _Marker(self, turn, "request")
        own.request = [*own.request, *marker.once([fault], scope)]

    def check_hops(self, outer: Turn, inner: Turn) -> None:
        """Once both have been checked on their own."""
        own, relayed = self._marks[outer.number], self._marks[inner.number]
        checked, context = self._prepare(outer, own)
        known = {(mark.finding.rule, mark.pointer) for mark in own.request}
        for fault in checked.checker.relayed("request", inner, context):
            if (fault.rule, fault.pointer) not in known:  # From an earlier attempt.
                self._add_to_request(outer, fault, (outer.dialect, inner.dialect))
        if faults := checked.checker.relayed("response", inner, context):
            own.reply = [*own.reply, *self._reply_marks(outer, outer.reply_body(), faults)]
        self._note_failures(checked.checker, outer)
        blame(own.in_request(), relayed.in_request(), "agent", self)
        blame(relayed.reply, own.reply, "provider", self)

    def regrade(self, finding: Finding, severity: Severity) -> None:
        """The user's own severity for a rule always holds."""
        if finding.rule not in self.severities:
            if finding.follows_from is None:
                self.counts[finding.severity] -= 1
                self.counts[severity] += 1
            finding.severity = severity
            self.revision += 1

    def count_with(self, finding: Finding, cause: Finding) -> None:
        """From now on the two count as one problem."""
        if finding.follows_from is None:
            self.counts[finding.severity] -= 1
        finding.follows_from = cause
        self.revision += 1

    def _reply_marks(self, turn: Turn, body: Json, faults: Sequence[Fault]) -> list[Mark]:
        marker, marks = _Marker(self, turn, "response", body), list[Mark]()
        for fault in faults:
            # A reply's fault is its own, unless the rule says what makes it the same again.
            began = self._marks.get(fault.origin_turn or turn.number, self._marks[turn.number])
            marks += marker.once([fault], began.conversation if fault.subject else turn.exchange)
            if fault.explains:
                fault.explains.provider_message = fault.provider_message
                self._confirm(fault.explains, marks[-1].finding, turn.exchange.status)
        return marks

    def _confirm(self, cause: Finding, rejection: Finding, status: int) -> None:
        """Promote a warning to an error when the provider's 400 matches its signature."""
        while cause.is_repeat and cause.follows_from:
            cause = cause.follows_from
        if status in (0, 400) and cause.severity == "warning":
            self.regrade(cause, "error")
        if cause.severity == "error" and rejection.follows_from is None:
            self.count_with(rejection, cause)

    def _prepare(self, turn: Turn, own: _TurnMarks) -> tuple[_Checked, TurnContext]:
        checked = self._checked_for(turn)
        return checked, checked.context_for(
            turn, self._rules, own.in_request, self.meter, self._tokens
        )

    def _checked_for(self, turn: Turn) -> _Checked:
        """Turns share what has been checked only if every rule would judge it alike for them."""
        silent = silenced(turn.exchange)
        like = turn.request, turn.step.blind, silent
        if self._latest is None or self._latest[0] != like:
            self._latest = like, self._find_checked(turn, silent)
        return self._latest[1]

    def _find_checked(self, turn: Turn, silent: tuple[Rule, ...]) -> _Checked:
        unused = tuple(rule for rule, applies in self._conditions if not applies(turn.request))
        is_other_vendors = turn.dialect.has("many-vendors") and "is-claude" not in quirks_of(
            turn.request.model
        )
        lacking = _CLAUDES_OWN if is_other_vendors else frozenset()
        place = turn.dialect, turn.provider, turn.on_vendor_host
        key = place, turn.step.blind, unused, lacking, silent
        if key not in self._checked:
            rules = (rule for rule in self._rules if rule not in unused + silent)
            checker = Checker(self._profile, turn.dialect, turn.provider, rules, lacking)
            self._checked[key] = _Checked(
                checker, {*self._profile.disabled, *(r.id for r in silent)}
            )
        return self._checked[key]

    def _note_failures(self, checker: Checker, turn: Turn) -> None:
        while checker.failures:
            rule, problem = checker.failures.pop(0)
            said = f"turn {turn.number}: the rule {rule.id} failed, and has not checked all of it"
            self.failures.setdefault(rule.id, f"{said} ({problem!r})")

    def finding(self, key: tuple[object, ...]) -> Finding | None:
        return self._known.get(key)

    def add(self, key: tuple[object, ...], finding: Finding) -> Finding:
        self._known[key] = finding
        self.findings.append(finding)
        self.counts[finding.severity] += 1
        return finding


class _Marker:
    """Turns the faults of one request or reply into marks, of new findings or of known ones."""

    def __init__(self, report: Report, turn: Turn, side: Side, reply_body: Json = None) -> None:
        self._report, self._turn, self._side, self._reply_body = report, turn, side, reply_body
        self._seen: set[Finding] = set()
        self._carried: list[Counter[Finding]] = []

    def once(self, faults: Sequence[Fault], scope: object) -> Sequence[Mark]:
        """For faults that are found anew in each turn."""
        marks = []
        for fault in faults:
            marks.append(mark := self._mark(fault, scope))
            self._seen.add(mark.finding)
            mark.finding.seen_in(self._turn.number)
        return marks or ()

    def carry(self, carriers: Carriers, last: Carried | None, scope: object) -> None:
        self._carried.append(carriers.present)
        carriers.add(self._turn.number, last, partial(self._mark, scope=scope))

    def _cited(self, citation: Citation, pointer: str) -> Citation:
        """The line of the history item's block, else that of the reply."""
        step = self._nodes.step_at(pointer) if self._side == "request" else None
        if not (step and step.node and (lines := citation.items.get(step.node))):
            return Citation(citation.file, citation.line)
        indexes = (int(key) for key in keys(pointer.removeprefix(step.pointer)) if key.isdecimal())
        return Citation(citation.file, lines[min(next(indexes, 0), len(lines) - 1)])

    @cached_property
    def _nodes(self) -> TurnNodes:
        return TurnNodes(self._turn)

    def _existing(self, pointer: str) -> str:
        """Its closest ancestor that the body has."""
        if self._side == "request":
            return self._nodes.nearest_in_request(pointer)
        return nearest(self._reply_body, pointer)

    def _mark(self, fault: Fault, scope: object) -> Mark:
        """Within its scope, a fault with the same words or subject is the same finding."""
        turn, side = self._turn, self._side
        severity = severity_of(fault, turn.on_vendor_host)
        was_accepted = side == "request" and turn.exchange.status == 200
        if was_accepted and severity == "error" and turn.exchange.lacks("exact fields"):
            severity = "warning"  # The client may have mended it on the way.
        severity = self._report.severities.get(fault.rule, severity)
        if side == "response" and header(turn.exchange.response_headers, INJECTED):
            severity = "note"
        grade = None if fault.is_update else severity
        key: tuple[object, ...] = scope, side, fault.rule, grade, fault.subject or fault.message
        finding = self._report.finding(key)
        if finding and (finding in self._seen or any(each[finding] for each in self._carried)):
            # The same words for another node of one turn are another finding.
            key += (fault.pointer, fault.inner)
            finding = self._report.finding(key)
        if finding is None:
            new = finding_of(fault, severity, turn.number, side, self._existing(fault.pointer))
            if turn.exchange.citation:
                new.citation = self._cited(turn.exchange.citation, new.pointer)
            finding = self._report.add(key, new)
        elif fault.is_update:
            finding.message, finding.fix = mask(fault.message), mask(fault.fix) or finding.fix
            if severity != finding.severity and finding.began is None:
                self._report.regrade(finding, severity)
        if fault.waste:
            finding.add_waste(fault.waste)
        if side == "response":
            return Mark(finding, self._existing(fault.pointer))
        is_missing_field = finding.pointer == parent(fault.pointer)
        return Mark(finding, finding.pointer if is_missing_field else fault.pointer, fault)
