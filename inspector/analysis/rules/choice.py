"""Rules on tool choice, and on settings that tools conflict with."""

import re
from collections.abc import Iterator

from inspector.analysis.rules.base import Rule, TurnContext
from inspector.analysis.rules.calls import suggestion
from inspector.analysis.turn import Turn
from inspector.model.finding import Fault
from inspector.model.pointer import parent, resolve
from inspector.model.text import quote, quote_all

CHOICE_SHAPE = Rule(
    "choice-shape",
    "error",
    "The tool choice has another API's shape, or a mode that this one lacks.",
    "Spell the choice as this API does.",
    "The request types of the official SDKs.",
    signatures=("tool_choice", "function_calling_config"),
)
CHOICE_UNDECLARED = Rule(
    "choice-undeclared",
    "error",
    "The tool choice names a tool that is not declared.",
    "Name a declared tool.",
    "Each provider's API specification.",
    signatures=("not found in", "no function named", "allowed_function_names"),
    any_host=True,
)
CHOICE_WITHOUT_TOOLS = Rule(
    "choice-without-tools",
    "error",
    "A request with no tools has a tool choice. Chat refuses any; the others, one that forces a "
    "call.",
    "Leave the setting out when there are no tools.",
    "OpenAI's error message.",
    signatures=(
        "only allowed when 'tools' are specified",
        "while providing tools",
        "without function_declarations",
    ),
)
CHOICE_NAMES_MODE = Rule(
    "choice-names-mode",
    "error",
    "`allowedFunctionNames` is set with a mode other than ANY or VALIDATED.",
    "Use the mode ANY or VALIDATED, or drop the names.",
    "Gemini's API specification.",
    ("gemini",),
    ("allowed_function_names",),
)
CHOICE_WITH_THINKING = Rule(
    "choice-with-thinking",
    "error",
    "A call is forced while budgeted thinking is on.",
    'Use the choice "auto", or adaptive thinking.',
    "Anthropic's thinking guide.",
    ("anthropic",),
    ("Thinking may not be enabled when tool_choice",),
)
CHOICE_MODEL = Rule(
    "choice-unsupported-by-model",
    "error",
    "A call is forced on a model that never allows it: Opus 5.5, Sonnet 5.5, Fable and Mythos "
    "5.1 and 5.2, and Mythos Preview.",
    'Use the choice "auto", and ask for the tool in the prompt.',
    "anthropics/claude-cookbooks#854; vercel/ai#21364.",
    ("anthropic",),
    ("are not supported for this model",),
)
TOOLS_WITH_REASONING = Rule(
    "tools-with-reasoning",
    "error",
    "From gpt-5.4, Chat Completions refuses function tools with a reasoning effort. From gpt-5.6 "
    "it does so when the effort is left out, too.",
    'Use the Responses API, or set `reasoning_effort` to "none".',
    "BerriAI/litellm#34569; onyx-dot-app/onyx#15008.",
    ("openai-chat",),
    ("Function tools with reasoning_effort are not supported",),
)
CHOICE_DISOBEYED = Rule(
    "choice-disobeyed",
    "warning",
    "The reply does what the tool choice rules out.",
    "Check that the server, or a gateway before it, supports this setting.",
    "The meaning of each mode in the API specifications.",
)

_NEVER_FORCED = re.compile(
    r"(opus|sonnet)-5[-.]5(?!\d)|(fable|mythos)-5[-.][12](?!\d)|mythos-preview"
)
_GPT_VERSION = re.compile(r"gpt-([5-9])(?:\.(\d{1,3}))?(?!\d)")


@CHOICE_UNDECLARED.on("request")
def _undeclared(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice = turn.request.choice
    if choice.names and turn.tools and not turn.request.hides_tools:
        declared = {tool.name for tool in turn.tools}
        for name, at in zip(choice.names, choice.names_at, strict=True):
            if name not in declared:
                message = f"the tool choice names {quote(name)}, which is not declared"
                yield Fault(at, message, suggestion(name, declared))


@CHOICE_WITHOUT_TOOLS.on("request")
def _without_tools(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice = turn.request.choice
    if turn.tools or turn.request.hides_tools or turn.request.toolset.faults or turn.step.blind:
        return
    if turn.dialect.name == "openai-chat":
        for at in filter(None, (choice.pointer, choice.parallel_at)):
            yield Fault(at, f"`{at[1:]}` is set, but there are no tools")
    elif choice.mode == "required":
        yield Fault(choice.pointer, "a call is forced, but there are no tools")


@CHOICE_NAMES_MODE.on("request")
def _names_mode(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice = turn.request.choice
    if choice.names and choice.mode in ("auto", "none"):
        message = f"function names are listed, but the mode is {choice.mode.upper()}"
        yield Fault(parent(choice.names_at[0]), message)


@CHOICE_WITH_THINKING.on("request")
def _with_thinking(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    request = turn.request
    if request.choice.mode == "required" and resolve(request.raw, "/thinking/type") == "enabled":
        yield Fault("/tool_choice/type", "a call is forced while `thinking.type` is `enabled`")


@CHOICE_MODEL.on("request")
def _model(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if turn.request.choice.mode == "required" and _NEVER_FORCED.search(turn.request.model):
        yield Fault(
            "/tool_choice/type", f"{quote(turn.request.model)} cannot be forced to call a tool"
        )


@TOOLS_WITH_REASONING.on("request")
def _with_reasoning(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    request, found = turn.request, _GPT_VERSION.match(turn.request.model)
    if not found or "chat" in request.model or not any(t.kind == "function" for t in turn.tools):
        return
    version, effort = (int(found[1]), int(found[2] or 0)), request.raw.get("reasoning_effort")
    if effort not in (None, "none") and version >= (5, 4):
        message = f"{request.model} takes no function tools with the effort {quote(effort)} here"
        yield Fault("/reasoning_effort", message)
    elif effort is None and version >= (5, 6):
        yield Fault(
            "/model", f"{request.model} reasons by default, and then takes no function tools here"
        )


@CHOICE_DISOBEYED.on("reply")
def _disobeyed(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    choice, reply = turn.request.choice, turn.reply
    calls = [call for call in reply.calls if not call.server]
    if choice.mode == "none":
        for call in calls:
            yield Fault(
                call.pointer, f"{quote(call.name)} is called, although the tool choice is none"
            )
    elif choice.mode == "required" and not reply.calls and reply.stop == "end" and not turn.failed:
        yield Fault(reply.parts_at, "the reply has no call, although the tool choice requires one")
    for call in calls if choice.names and choice.mode != "none" else ():
        if call.name not in choice.names and call.kind in ("function", "custom"):
            message = (
                f"{quote(call.name)} is called, although the choice is {quote_all(choice.names)}"
            )
            yield Fault(call.name_at, message)
    if choice.parallel is False and len(calls) > 1:
        yield Fault(
            calls[1].pointer, f"{len(calls)} calls are made, although parallel calls are off"
        )
