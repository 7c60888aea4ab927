"""Rules on tool choice, and on settings that tools conflict with."""

from collections.abc import Iterator

from inspector.analysis.turn import Turn
from inspector.model.finding import Defect, Fault
from inspector.model.pointer import keys, parent, resolve
from inspector.privacy.display import quote, quote_all
from inspector.providers import quirks_of
from inspector.rules.calls import suggestion
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

CHOICE_SHAPE = Rule(
    Defect.CHOICE_SHAPE.value,
    "error",
    "The tool choice has another API's shape, or a mode that this one lacks.",
    "Spell the choice as this API does.",
    "The request types of the official SDKs.",
    signatures=("tool_choice", "function_calling_config"),
)


@only_with("choice")
def _undeclared(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice = turn.request.choice
    if choice.names and turn.tools and not turn.request.hides_tools:
        declared = {tool.name for tool in turn.tools}
        for name, at in zip(choice.names, choice.names_at, strict=True):
            if name not in declared:
                message = f"the tool choice names {quote(name)}, which is not declared"
                yield Fault(at, message, suggestion(name, declared))


CHOICE_UNDECLARED = Rule(
    "choice-undeclared",
    "error",
    "The tool choice names a tool that is not declared.",
    "Name a declared tool.",
    "Each provider's API specification.",
    signatures=("not found in", "no function named", "allowed_function_names"),
    any_host=True,
    on_request=_undeclared,
)


@only_with("choice")
def _without_tools(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    choice = turn.request.choice
    if turn.tools or turn.request.hides_tools or turn.request.toolset.faults or turn.step.blind:
        return
    if "needs-tools-for-choice" in context.traits:
        for at in filter(None, (choice.pointer, choice.parallel_at)):
            yield Fault(at, f"`{keys(at)[-1]}` is set, but there are no tools")
    elif choice.mode == "required":
        yield Fault(choice.pointer, "a call is forced, but there are no tools")


CHOICE_WITHOUT_TOOLS = Rule(
    "choice-without-tools",
    "error",
    "A request with no tools has a tool choice. Chat and Converse refuse any; the others, one that "
    "forces a call.",
    "Leave the setting out when there are no tools.",
    "OpenAI's error message.",
    signatures=(
        "only allowed when 'tools' are specified",
        "while providing tools",
        "without function_declarations",
    ),
    on_request=_without_tools,
)


@only_with("choice")
def _names_mode(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice = turn.request.choice
    if choice.names and choice.mode in ("auto", "none"):
        message = f"function names are listed, but the mode is {choice.mode.upper()}"
        yield Fault(parent(choice.names_at[0]), message)


CHOICE_NAMES_MODE = Rule(
    "choice-names-mode",
    "error",
    "`allowedFunctionNames` is set with a mode other than ANY or VALIDATED.",
    "Use the mode ANY or VALIDATED, or drop the names.",
    "Gemini's API specification.",
    needs="needs-mode-for-names",
    signatures=("allowed_function_names",),
    on_request=_names_mode,
)


@only_with("choice")
def _with_thinking(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    request = turn.request
    if (
        request.choice.mode == "required"
        and resolve(request.raw, request.thinking_at + "/type") == "enabled"
    ):
        yield Fault(
            request.choice.pointer + "/type", "a call is forced while `thinking.type` is `enabled`"
        )


CHOICE_WITH_THINKING = Rule(
    "choice-with-thinking",
    "error",
    "A call is forced while budgeted thinking is on.",
    'Use the choice "auto", or adaptive thinking.',
    "Anthropic's thinking guide.",
    needs="thinking-budget",
    signatures=("Thinking may not be enabled when tool_choice",),
    on_request=_with_thinking,
)


@only_with("choice")
def _model(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    model = turn.request.model
    if turn.request.choice.mode == "required" and "never-forced" in quirks_of(model):
        yield Fault(
            turn.request.choice.pointer + "/type", f"{quote(model)} cannot be forced to call a tool"
        )


CHOICE_MODEL = Rule(
    "choice-unsupported-by-model",
    "error",
    "A call is forced on a model that never allows it: Opus 5.5, Sonnet 5.5, Fable and Mythos "
    "5.1 and 5.2, and Mythos Preview.",
    'Use the choice "auto", and ask for the tool in the prompt.',
    "anthropics/claude-cookbooks#854; vercel/ai#21364.",
    needs="thinking-budget",
    signatures=("are not supported for this model",),
    on_request=_model,
)


def _with_reasoning(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    model = turn.request.model
    quirks = quirks_of(model)
    if "no-tools-with-effort" not in quirks or not any(t.kind == "function" for t in turn.tools):
        return
    effort = turn.request.raw.get("reasoning_effort")
    if effort not in (None, "none"):
        message = f"{model} takes no function tools with the effort {quote(effort)} here"
        yield Fault("/reasoning_effort", message, remedy=("set", "none"))
    elif effort is None and "reasons-by-default" in quirks:
        message = f"{model} reasons by default, and then takes no function tools here"
        yield Fault("/model", message, remedy=("set", "none", "reasoning_effort"))


TOOLS_WITH_REASONING = Rule(
    "tools-with-reasoning",
    "error",
    "From gpt-5.4, Chat Completions refuses function tools with a reasoning effort. From gpt-5.6 "
    "it does so when the effort is left out, too.",
    'Use the Responses API, or set `reasoning_effort` to "none".',
    "BerriAI/litellm#34569; onyx-dot-app/onyx#15008.",
    needs="reasoning-effort",
    signatures=("Function tools with reasoning_effort are not supported",),
    on_request=_with_reasoning,
)


@only_with("choice")
def _disobeyed(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice, reply = turn.request.choice, turn.reply
    calls = [call for call in reply.calls if not call.server]
    if choice.mode == "required" and not reply.calls and reply.stop == "end" and not turn.failed:
        yield Fault(reply.parts_at, "the reply has no call, although the tool choice requires one")
    for call in calls:
        if choice.mode == "none":
            message = f"{quote(call.name)} is called, although the tool choice is none"
            yield Fault(call.pointer, message)
        elif choice.names and call.name not in choice.names and call.kind in ("function", "custom"):
            chosen = quote_all(choice.names)
            message = f"{quote(call.name)} is called, although the choice is {chosen}"
            yield Fault(call.name_at, message)
    if choice.parallel is False and len(calls) > 1:
        message = f"{len(calls)} calls are made, although parallel calls are off"
        yield Fault(calls[1].pointer, message)


CHOICE_DISOBEYED = Rule(
    "choice-disobeyed",
    "warning",
    "The reply does what the tool choice rules out.",
    "Check that the server, or a gateway before it, supports this setting.",
    "The meaning of each mode in the API specifications.",
    is_portable=True,
    on_reply=_disobeyed,
)


RULES = (
    *(CHOICE_SHAPE, CHOICE_UNDECLARED, CHOICE_WITHOUT_TOOLS),
    *(CHOICE_NAMES_MODE, CHOICE_WITH_THINKING, CHOICE_MODEL),
    *(TOOLS_WITH_REASONING, CHOICE_DISOBEYED),
)
