"""Which mender serves which fault."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from inspector.mending import declarations as tools
from inspector.mending import fields, pairing
from inspector.mending import reasoning as state
from inspector.mending.patch import Patch
from inspector.mending.site import Mender, Site, Subject
from inspector.model.finding import MOST_PATCHED, Action, Finding, Mark
from inspector.model.jsontext import Json
from inspector.rules import choice, declarations, history, reasoning, resent, schema, shape, strict
from inspector.rules.rule import Rule
from inspector.rules.session import Session
from inspector.rules.suspects import FIELD_DROPPED

_BY_ACTION: dict[Action, Callable[..., Patch | None]] = {
    "drop": fields.drop,
    "set": fields.set_to,
    "rename": fields.rename,
    "supply": fields.supply,
    "retype": fields.retype,
    "rewrite": fields.rewrite_item,
    "insert before": fields.insert_before,
    "join": fields.join_to_previous,
    "move before calls": fields.move_before_calls,
    "restore": state.restore_field,
    "new id": pairing.renew_id,
    "free choice": tools.free_choice,
    "inline": partial(tools.rewrite_schema, inlines=True),
    "rename tool": tools.rename_tool,
    "declare tools": tools.declare_tools,
}
_RULES: dict[Mender, tuple[Rule, ...]] = {
    pairing.answer: (history.MISSING_RESULT,),
    pairing.adopt: (history.ORPHAN_RESULT,),
    pairing.drop_second_result: (history.DUPLICATE_RESULT,),
    pairing.move_result: (history.RESULT_ORDER,),
    pairing.separate_calls: (history.DUPLICATE_CALL_ID,),
    pairing.open_with_user: (history.CALL_TURN_ORDER,),
    pairing.echo_call: (history.RESULT_ECHO,),
    pairing.clear_server_call: (history.SERVER_CALL_OPEN,),
    pairing.renew_id: (resent.ID_FORM, resent.ID_LENGTH),
    pairing.end_with_user: (shape.PREFILL,),
    pairing.text_into_result: (shape.TEXT_BESIDE_RESULTS,),
    state.restore_item: (reasoning.REASONING_ITEM_MISSING,),
    state.drop_item: (reasoning.REASONING_ITEM_ALONE,),
    state.restore_content: (reasoning.REASONING_NOT_STORED,),
    state.unstored_in_full: (reasoning.STATE_NOT_STORED,),
    state.restore_signature: (reasoning.THINKING_SIGNATURE,),
    state.restore_thinking: (reasoning.THINKING_ALTERED,),
    state.sign_call: (reasoning.THOUGHT_SIGNATURE,),
    state.restore_field: (FIELD_DROPPED,),
    fields.rewrite_item: (resent.FIELD_TYPE,),
    fields.fill_or_drop: (resent.EMPTY_CONTENT,),
    fields.drop_item: (resent.DUPLICATE_ITEM,),
    fields.decode_arguments: (resent.CALL_ALTERED,),
    fields.drop: (choice.CHOICE_WITHOUT_TOOLS, choice.CHOICE_NAMES_MODE, shape.CACHE_MARKS),
    tools.free_choice: (choice.CHOICE_WITH_THINKING, choice.CHOICE_MODEL),
    tools.choose_declared: (choice.CHOICE_UNDECLARED,),
    tools.reshape_choice: (choice.CHOICE_SHAPE,),
    tools.reshape_tool: (declarations.TOOL_SHAPE,),
    tools.move_strict: (declarations.STRICT_MISPLACED,),
    tools.rename_tool: (declarations.TOOL_NAME,),
    tools.separate_tools: (declarations.DUPLICATE_TOOL,),
    tools.load_first_tool: (declarations.ALL_DEFERRED,),
    tools.declare_tools: (shape.TOOLS_MISSING,),
    tools.leave_subset: (schema.OPENAPI_SUBSET,),
    tools.loosen: (strict.STRICT_SIZE, strict.STRICT_BUDGET, schema.SCHEMA_DEPTH),
    tools.rewrite_schema: (
        *(schema.SCHEMA_INVALID, schema.SCHEMA_ROOT, schema.SCHEMA_REFERENCE),
        *(schema.REQUIRED_UNKNOWN, schema.ARRAY_ITEMS, schema.PROPERTY_NAME),
        *(strict.STRICT_OPEN_OBJECT, strict.STRICT_OPTIONAL, strict.STRICT_KEYWORD),
    ),
}
_BY_RULE = {rule.id: mender for mender, rules in _RULES.items() for rule in rules}


def has_mender(mark: Mark) -> bool:
    return mark.fault is not None and bool(mark.fault.remedy or mark.fault.rule in _BY_RULE)


def patch_for(subject: Subject, mark: Mark) -> Patch | None:
    fault, patch = mark.fault, None
    if fault is None or type(subject.body) is not dict:
        return None
    site = Site(subject, fault)
    # A faulty request may have anything anywhere, and then has no patch.
    with suppress(LookupError, StopIteration, TypeError, ValueError, AttributeError):
        if fault.remedy:
            patch = _BY_ACTION[fault.remedy[0]](site, *fault.remedy[1:])
        elif fault.rule in _BY_RULE:
            patch = _BY_RULE[fault.rule](site)
    return patch if patch and patch.fits(subject.body) else None


class Patches:
    """For a session's findings, which are best asked for turn by turn."""

    def __init__(self, session: Session) -> None:
        self._session, self._asked = session, 0
        self._subject: Subject | None = None
        self._marks: dict[Finding, Mark] = {}

    def _subject_of(self, finding: Finding) -> Subject:
        if self._subject is None or self._subject.turn.number != finding.turn:
            self._subject = Subject(self._session.turn(finding.turn), self._session.profile)
            marks = self._session.report.marks(finding.turn, "request")
            self._marks = {mark.finding: mark for mark in marks}
        return self._subject

    def body(self, finding: Finding) -> Json:
        return self._subject_of(finding).body

    def of(self, finding: Finding) -> Patch | None:
        """For the request of its first turn."""
        self._asked += finding.may_have_patch
        if not finding.may_have_patch or self._asked > MOST_PATCHED:
            return None
        subject = self._subject_of(finding)
        return patch_for(subject, self._marks[finding]) if finding in self._marks else None
