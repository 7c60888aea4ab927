"""Rules on the shape of a conversation as a whole: how it opens and ends, and what it needs."""

from collections.abc import Iterator

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Reasoning, Text
from inspector.model.finding import Fault
from inspector.model.jsontext import as_count, as_list, as_object
from inspector.model.pointer import resolve
from inspector.providers import quirks_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

_MOST_CACHE_MARKS = 4
_LEAST_BUDGET = 1024


def is_prefill(step: Step) -> bool:
    """The history ends with the assistant's words, and no paused turn explains that."""
    if step.message.role != "assistant" or step.depth <= step.stored:
        return False
    if step.origin and step.origin.reply.stop == "paused":
        return False
    parts = step.message.parts
    return bool(parts) and all(isinstance(part, Text | Reasoning) for part in parts)


def _prefill(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    resumes = type(resolve(turn.request.raw, "/resumption/token")) is str
    if "no-prefill" in quirks_of(turn.request.model) and is_prefill(turn.step) and not resumes:
        message = (
            f"the history ends with the assistant's message, which {turn.request.model} refuses"
        )
        yield Fault(turn.step.pointer, message)


def _prefill_with_tools(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if "is-claude" in quirks_of(turn.request.model) and turn.tools and is_prefill(turn.step):
        message = "the history ends with the assistant's message, which has been refused with tools"
        yield Fault(turn.step.pointer, message, severity="warning")


PREFILL = Rule(
    "prefill",
    "error",
    "The history ends with the assistant's message. Claude 4.6 and later do not continue one.",
    "End with a user message. To fix the reply's form, use structured output.",
    "Anthropic's error message.",
    needs="serves-claude",
    signatures=("does not support assistant message prefill", "message in the final position"),
    on_request=_prefill,
    on_refusal=_prefill_with_tools,
)


def _tools_missing(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    request = turn.request
    if request.toolset.tools or request.toolset.faults or request.hides_tools:
        return
    if step := next((step for step in turn.step.backwards() if step.calls or step.links), None):
        part = step.calls[0].call if step.calls else step.links[0].result
        message = "the history holds calls or results, but the request declares no tools"
        yield Fault(step.pointer + part.pointer, message)


TOOLS_MISSING = Rule(
    "tools-missing",
    "error",
    "A Converse request has calls or results in its history, and no `toolConfig`.",
    "Keep declaring the tools, also in the turn that is meant to answer without them.",
    "langgenius/dify#17545.",
    needs="needs-tools-for-history",
    signatures=("toolConfig field must be defined",),
    on_request=_tools_missing,
)


@only_with("results")
def _beside_results(step: Step, context: TurnContext) -> Iterator[Fault]:
    text = next((part for part in step.message.parts if isinstance(part, Text)), None)
    if text and step.links:
        message = f"this text shares a message with results, which {context.turn.model} refuses"
        yield Fault(step.pointer + text.pointer, message)


TEXT_BESIDE_RESULTS = Rule(
    "text-beside-results",
    "error",
    "On Converse, models such as Llama refuse text in the message that holds results.",
    "Put the text into a result, or send it after the model's next reply.",
    "strands-agents/harness-sdk#1223.",
    needs="needs-results-together",
    signatures=("cannot be provided in the same turn",),
    applies=lambda request: "results-alone" in quirks_of(request.model),
    on_step=_beside_results,
)


def _max_tokens(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    at, least = turn.request.max_tokens_at, context.dialect.constraints.least_max_tokens
    if at and type(given := resolve(turn.request.raw, at)) is int and given < least:
        yield Fault(
            at,
            f"`{at[1:]}` is {given}, but must be at least {least}",
            f"Send {least} or more.",
            remedy=("set", least),
        )


MAX_TOKENS = Rule(
    "max-tokens-too-low",
    "error",
    "The output token limit is below the least that the API takes: 16 on Responses.",
    "Raise it.",
    "OpenAI's error message.",
    signatures=("integer below minimum value",),
    on_request=_max_tokens,
)


def _truncated(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    size, used = turn.request.context_size, turn.reply.usage.input
    if size and used >= size:
        message = f"the prompt fills the context of {size:,} tokens, so the server may have cut it"
        yield Fault("/prompt_eval_count", message, subject="full")


CONTEXT_TRUNCATED = Rule(
    "context-truncated",
    "warning",
    "Ollama cuts a prompt that does not fit `num_ctx`, and says nothing.",
    "Raise `options.num_ctx`, or send `truncate: false` to get an error instead.",
    "api/types.go in ollama/ollama.",
    needs="truncates",
    on_reply=_truncated,
)


def _cache_marks(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    body = turn.request_body()
    holders = "/tools", "/system", *(step.pointer + "/content" for step in turn.sent_steps())
    marks = [
        f"{at}/{index}/cache_control"
        for at in holders
        for index, block in enumerate(as_list(resolve(body, at)))
        if as_object(block).get("cache_control")
    ]
    if len(marks) > _MOST_CACHE_MARKS:
        message = f"the request has {len(marks)} cache marks, and {_MOST_CACHE_MARKS} are allowed"
        yield Fault(marks[_MOST_CACHE_MARKS], message)


CACHE_MARKS = Rule(
    "cache-marks",
    "error",
    "A refused request has over four blocks with `cache_control`.",
    "Mark only the last tool, and move the history's mark instead of adding one in each turn.",
    "agentjido/req_llm#503.",
    needs="serves-claude",
    signatures=("blocks with cache_control",),
    on_refusal=_cache_marks,
)


def _budget(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    at, limit = turn.request.thinking_at + "/budget_tokens", turn.request.max_tokens
    if limit and (budget := as_count(resolve(turn.request.raw, at))) >= limit:
        message = f"the thinking budget of {budget} is not under the token limit of {limit}"
        yield Fault(at, message, remedy=("set", max(_LEAST_BUDGET, limit // 2)))


BUDGET_OVER_LIMIT = Rule(
    "budget-over-limit",
    "warning",
    "A refused request's thinking budget is not under its output token limit. Only interleaved "
    "thinking allows that.",
    "Raise the output token limit, or lower the budget.",
    "BerriAI/litellm#39627.",
    needs="thinking-budget",
    signatures=("must be greater than `thinking.budget_tokens`",),
    on_refusal=_budget,
)


RULES = (
    CACHE_MARKS,
    BUDGET_OVER_LIMIT,
    PREFILL,
    TOOLS_MISSING,
    TEXT_BESIDE_RESULTS,
    MAX_TOKENS,
    CONTEXT_TRUNCATED,
)
