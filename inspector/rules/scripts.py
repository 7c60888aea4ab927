"""Rules on code mode, in which a script calls the real tools."""

from collections.abc import Iterator

from inspector.analysis.scripts import script_failure, script_of
from inspector.analysis.turn import Step
from inspector.model.canonical import Call
from inspector.model.finding import Fault, Severity
from inspector.privacy.display import clip, quote
from inspector.rules.calls import suggestion
from inspector.rules.history import describe, number_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

_SOURCE = "Codex 0.177.4."


@only_with("odd call")
def _unknown(call: Call, context: TurnContext) -> Iterator[Fault]:
    if call.kind == "custom" and (script := script_of(call, context.turn)):
        for name in script.undeclared:
            message = f"the script calls {quote(name)}, which {call.name} does not declare"
            fix = suggestion(name, script.declared)
            severity: Severity = "error" if script.is_list_whole else "warning"
            yield Fault(call.arguments_at, message, fix, severity=severity)


SCRIPT_UNKNOWN_TOOL = Rule(
    "script-unknown-tool",
    "error",
    "A script calls a tool that its runner does not declare. It is a warning where the declaration "
    "says that it leaves some tools out.",
    "Check whether the prompt or history mentions it.",
    _SOURCE,
    needs="custom-tools",
    any_host=True,
    is_portable=True,
    on_call=_unknown,
)


@only_with("results")
def _failed(step: Step, context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        sent = link.sent
        if not sent or sent.call.kind != "custom" or (why := script_failure(link.result)) is None:
            continue
        script = script_of(sent.call, sent.origin or context.turn)
        # The reply's own finding has said that already.
        if script and not (sent.origin and any(name in why for name in script.undeclared)):
            message = f"the script of the {describe(sent.call)} failed"
            message += f": {clip(why, 200)}" if why else ""
            at = step.pointer + link.result.pointer + link.result.layout.payload
            yield Fault(at, message, origin_turn=number_of(sent.origin))


SCRIPT_FAILED = Rule(
    "script-failed",
    "warning",
    "A script threw or did not parse, so the calls after that point were not made.",
    "The model sees the error and may try again. If it recurs, check the tools' declarations.",
    _SOURCE,
    needs="custom-tools",
    is_portable=True,
    on_step=_failed,
)

RULES = (SCRIPT_UNKNOWN_TOOL, SCRIPT_FAILED)
