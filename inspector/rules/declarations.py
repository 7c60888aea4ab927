"""Rules on the list of tools, their names and their descriptions."""

from collections.abc import Iterable, Iterator

from inspector.analysis.turn import Step, Turn
from inspector.dialects.base import Dialect
from inspector.model.canonical import Tool, Toolset
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import as_list, as_object
from inspector.model.pointer import dotted, resolve
from inspector.model.schemas import is_object
from inspector.privacy.display import quote, quote_all
from inspector.rules.history import number_of
from inspector.rules.rule import Context, Rule, TurnContext
from inspector.rules.signs import only_with

TOOL_SHAPE = Rule(
    Defect.TOOL_SHAPE.value,
    "error",
    "A declaration has another API's shape, or lacks a field that this one requires.",
    "Declare the tool in the shape of the API that it is sent to.",
    "The request types of the official SDKs.",
    signatures=(
        "Missing required parameter: 'tools",
        "input_schema: Field required",
        "Unknown name",
    ),
    any_host=True,
)


STRICT_MISPLACED = Rule(
    Defect.STRICT_MISPLACED.value,
    "warning",
    "`strict` stands where the provider does not read it, so the tool is not strict.",
    "Put `strict` next to the tool's `name`.",
    "The request types of the official SDKs; spring-projects/spring-ai#6536.",
)


def _name(tool: Tool, context: Context) -> Iterator[Fault]:
    if not tool.name:
        yield Fault(tool.name_at, "this tool has no name", "Give it a name.", elsewhere="error")
    elif "takes-any-names" in context.traits:
        return
    elif illegal := context.dialect.constraints.illegal_in_name.search(tool.name):
        place = "start with" if illegal.start() == 0 else "hold"
        message = f"the name {quote(tool.name)} may not {place} {quote(illegal[0])}"
        yield Fault(tool.name_at, message)
    measured = len(tool.name), tool.name_at, f"characters in the name {quote(tool.name)}"
    too_long = list(context.breach("name-length", *measured))
    yield from too_long or context.breach("advised-name-length", *measured, "warning")


@only_with("calls")
def _resent_names(step: Step, context: TurnContext) -> Iterator[Fault]:
    is_checked = "needs-legal-resent-names" in context.traits
    for call in (sent.call for sent in step.calls if sent.call.kind == "function"):
        illegal = is_checked and context.dialect.constraints.illegal_in_name.search(call.name)
        if illegal or (not call.name and resolve(step.message.raw, call.name_at) == ""):
            problem = f"may not hold {quote(illegal[0])}" if illegal else "is empty"
            message = f"the name {quote(call.name)} of a resent call {problem}"
            fix = "Give the call a legal name before you resend it."
            at = step.pointer + call.name_at
            yield Fault(at, message, fix, origin_turn=number_of(step.origin), elsewhere="note")


TOOL_NAME = Rule(
    "tool-name",
    "error",
    "A tool's name is empty, too long, or has a character that the provider refuses.",
    "Rename the tool, and map the name back when it is called.",
    "Each provider's API specification.",
    signatures=(
        "does not match pattern",
        "should match pattern",
        "string too long",
        "at most 128 characters",
        "Invalid function name",
    ),
    on_tool=_name,
    on_step=_resent_names,
)


def _duplicates(toolset: Toolset, context: Context) -> Iterator[Fault]:
    is_accepted = "takes-duplicate-tools" in context.traits
    first: dict[tuple[str, str], Tool] = {}
    for tool in (tool for tool in toolset.tools if tool.name and tool.name != tool.kind):
        earlier = first.setdefault((tool.namespace, tool.name), tool)
        if earlier is not tool:
            message = f"the name {quote(tool.name)} is already declared at {earlier.pointer}"
            yield Fault(tool.name_at, message, severity="warning" if is_accepted else None)


DUPLICATE_TOOL = Rule(
    "duplicate-tool",
    "error",
    "Two tools have one name. OpenAI is not known to reject this, so there it is a warning.",
    "Remove or rename one of them.",
    "anthropics/claude-code#10687.",
    signatures=("Tool names must be unique", "Duplicate function declaration"),
    on_toolset=_duplicates,
)


def counted_tools(toolset: Toolset, dialect: Dialect) -> int:
    """How many tools count against the limit."""
    counts_all = not dialect.has("counts-functions-only")
    return sum(not tool.deferred and (tool.user_defined or counts_all) for tool in toolset.tools)


def _count(toolset: Toolset, context: Context) -> Iterator[Fault]:
    counted = counted_tools(toolset, context.dialect)
    deferred = sum(tool.deferred for tool in toolset.tools)
    yield from context.breach("tools", counted, toolset.pointer, "tools")
    yield from context.breach("deferred-tools", deferred, toolset.pointer, "deferred tools")


TOOL_COUNT = Rule(
    "tool-count",
    "error",
    "A request declares more tools than the provider takes.",
    "Declare only the tools that this turn needs.",
    "See the limits `tools` and `deferred-tools`.",
    signatures=("'tools': array too long", "function declarations"),
    on_toolset=_count,
)


def _all_deferred(toolset: Toolset, _context: Context) -> Iterator[Fault]:
    if toolset.tools and all(tool.deferred for tool in toolset.tools):
        yield Fault(toolset.pointer, "every tool is deferred")


ALL_DEFERRED = Rule(
    "all-tools-deferred",
    "error",
    "Every tool has `defer_loading`, so the model has none with which to find the rest.",
    "Leave at least one tool, such as the search tool, without `defer_loading`.",
    "Anthropic's tool search guide.",
    needs="tool-search",
    signatures=("All tools cannot be deferred",),
    on_toolset=_all_deferred,
)


def _description_length(tool: Tool, context: Context) -> Iterable[Fault]:
    what = f"characters in the description of {tool.name}"
    return context.breach("description-length", len(tool.description), tool.description_at, what)


DESCRIPTION_LENGTH = Rule(
    "description-length",
    "error",
    "A tool's description is longer than the provider takes.",
    "Shorten it.",
    "See the limit `description-length`.",
    signatures=("description': string too long",),
    on_tool=_description_length,
)


def _input_examples(tool: Tool, context: Context) -> Iterator[Fault]:
    for index, example in enumerate(as_list(as_object(tool.raw).get("input_examples"))):
        for violation in context.schemas.violations(tool, example):
            if violation.kind == "uncheckable":
                return
            yield Fault(
                f"{tool.pointer}/input_examples/{index}{violation.path}",
                f"example of {tool.name}{dotted(violation.path)}: {violation.message}",
                schema_pointer=tool.schema_at + violation.schema_pointer,
            )


INPUT_EXAMPLE = Rule(
    "input-example",
    "error",
    "An entry of `input_examples` breaks the tool's own schema.",
    "Correct the example or the schema.",
    "Anthropic's guide to defining tools.",
    needs="input-examples",
    signatures=("input_examples",),
    on_tool=_input_examples,
)


def _no_description(toolset: Toolset, _context: Context) -> Iterator[Fault]:
    if bare := [t for t in toolset.tools if t.user_defined and not t.description.strip()]:
        yield Fault(bare[0].pointer, f"no description for {quote_all(t.name for t in bare)}")


NO_DESCRIPTION = Rule(
    "no-description",
    "note",
    "A tool has no description, so the model must guess from its name when to call it.",
    "Say what the tool does and when to use it.",
    "All three providers' guides advise one.",
    on_toolset=_no_description,
)


def _is_open(tool: Tool) -> bool:
    schema = as_object(tool.schema)
    has_properties = is_object(schema) and bool(schema.get("properties"))
    return has_properties and "additionalProperties" not in schema


def _open_objects(toolset: Toolset, _context: Context) -> Iterator[Fault]:
    if found := [t for t in toolset.tools if not (t.strict or t.openapi) and _is_open(t)]:
        names = quote_all(tool.name for tool in found)
        yield Fault(found[0].schema_at, f"undeclared properties are allowed by {names}")


OPEN_OBJECT = Rule(
    "open-object",
    "note",
    "A tool's arguments may have undeclared properties, so a misspelt one goes unnoticed.",
    'Add "additionalProperties": false.',
    "JSON Schema leaves objects open by default.",
    on_toolset=_open_objects,
)


def _drift(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    parent, toolset = turn.parent, turn.request.toolset
    if parent and parent.dialect is turn.dialect and parent.request.toolset is not toolset:
        before = {(tool.namespace, tool.name): tool for tool in parent.request.toolset.tools}
        for tool in toolset.tools:
            if before.get((tool.namespace, tool.name), tool).schema != tool.schema:
                message = f"the schema of {quote(tool.name)} differs from turn {parent.number}"
                yield Fault(tool.schema_at, message, origin_turn=parent.number, subject=tool.name)


SCHEMA_DRIFT = Rule(
    "schema-drift",
    "note",
    "A tool's schema changes under one name within a conversation.",
    "Keep it stable: earlier calls may no longer fit, and the prompt cache is lost.",
    "All three providers cache by prefix, and tools come first.",
    on_request=_drift,
)


RULES = (
    *(TOOL_SHAPE, STRICT_MISPLACED, TOOL_NAME),
    *(DUPLICATE_TOOL, TOOL_COUNT, ALL_DEFERRED),
    *(DESCRIPTION_LENGTH, INPUT_EXAMPLE, NO_DESCRIPTION),
    *(OPEN_OBJECT, SCHEMA_DRIFT),
)
