"""Responses bodies into the canonical model."""

from inspector.dialects.declarations import foreign_tool, function_tool, tool_shape_of
from inspector.dialects.openai_choice import read_choice, read_output
from inspector.dialects.openai_constraints import OPENAI_ROLES
from inspector.dialects.openai_usage import read_usage
from inspector.dialects.reading import Notes, as_id, as_number, set_text_arguments, stringified
from inspector.model.canonical import (
    EVERY_TOOL,
    Call,
    Layout,
    Media,
    Message,
    Other,
    Part,
    Reasoning,
    Reply,
    Request,
    Result,
    Role,
    Stop,
    Text,
    Tool,
    Toolset,
)
from inspector.model.finding import Defect
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps
from inspector.model.pointer import resolve

_TOOL = Layout("", "/name", "/parameters")
_CALL = Layout("/call_id", "/name", "/arguments")
_RESULT = Layout("/call_id", "", "/output")
_SHAPE = '{"type": "function", "name", "description", "parameters"}, with no wrapper'
_TOOL_KEYS = {"type", "name", "description", "parameters", "strict", "defer_loading"}
_REQUEST_KEYS = {
    *("model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream"),
    *("max_output_tokens", "temperature", "top_p", "previous_response_id", "conversation", "type"),
}
_CLIENT_CALLS = ("computer_call", "shell_call", "local_shell_call", "apply_patch_call")
_PAYLOAD_KEYS = ("arguments", "action", "actions", "operation", "code", "queries")
_ITEM_ROLES: dict[str, Role] = {
    **dict.fromkeys(("additional_tools", "configuration_update", "compaction_trigger"), "system"),
    **dict.fromkeys(("current_time_reminder", "reasoning_deadline"), "system"),
    "agent_message": "user",
}
"""Of the items with no canonical meaning that are not the model's."""
_STOPS: dict[str, Stop] = {
    "completed": "end",
    "incomplete": "length",
    "failed": "failed",
    "cancelled": "failed",
    "queued": "pending",
    "in_progress": "pending",
}


def read_tools(body: Object) -> Toolset:
    notes = Notes()
    _declare(notes.allow(body, "", "tools", list, rule=Defect.TOOL_SHAPE), "/tools", notes)
    return notes.toolset()


def _declare(tools: Json, list_at: str, notes: Notes, namespace: str = "") -> None:
    for at, raw in notes.objects(tools, list_at, Defect.TOOL_SHAPE):
        _declare_one(raw, at, notes, namespace)


def _declare_one(raw: Object, at: str, notes: Notes, namespace: str = "") -> None:
    kind = as_text(raw.get("type"))
    if kind == "namespace":
        _declare(raw.get("tools"), at + "/tools", notes, as_text(raw.get("name")))
    elif not kind or tool_shape_of(raw) not in (None, "Responses"):
        notes.tools.append(foreign_tool(raw, at, _SHAPE, notes))
    elif kind in ("function", "custom"):
        tool = function_tool(raw, at, _TOOL, _TOOL_KEYS, notes)
        tool.kind, tool.namespace = kind, namespace
        notes.tools.append(tool)
    else:
        notes.tools.append(Tool(name=kind, kind=kind, pointer=at, raw=raw))


def read_request(body: Object, _url: str) -> Request:
    notes = Notes()
    notes.rest(body, "", _REQUEST_KEYS | {"text"})
    notes.rest(as_object(body.get("text")), "/text", set())
    if "messages" in body and "input" not in body:
        message = "the history is under `messages`, as for Chat Completions"
        notes.bad_field("/messages", message, "Send it as `input`.")
    lead = as_list(notes.allow(body, "", "input", str, list))
    system = read_message(lead[0]).parts_under("/input/0") if lead else []
    if instructions := as_text(body.get("instructions")):
        system.insert(0, Text(instructions, pointer="/instructions"))
    conversation = as_text(resolve(body, "/conversation/id") or body.get("conversation"))
    state = [key for key in ("previous_response_id", "conversation", "prompt") if body.get(key)]
    return Request(
        model=as_text(body.get("model")),
        system=tuple(system),
        choice=read_choice(body, notes, nested=False),
        output=read_output(body, "/text/format"),
        max_tokens_at="/max_output_tokens",
        stream=body.get("stream") is True,
        max_tokens=as_count(body.get("max_output_tokens")) or None,
        temperature=as_number(body.get("temperature")),
        top_p=as_number(body.get("top_p")),
        previous_id=as_text(body.get("previous_response_id")),
        conversation_id=conversation,
        state_at=f"/{state[0]}" if state else "",
        hides_tools="prompt" in state,
        is_warm_up=body.get("generate") is False,
        history_at="/input",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def read_message(raw: Json) -> Message:
    if type(raw) is str:
        return Message("user", (Text(raw),), raw)
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    role, parts = _item(raw, "", notes)
    message = notes.message(role, parts, raw)
    message.item_id = as_text(raw.get("id"))
    kind = raw.get("type")
    message.hides_history = kind in ("item_reference", "compaction") or raw.keys() == {"id"}
    return message


def _item(raw: Object, at: str, notes: Notes) -> tuple[Role, list[Part]]:
    kind = as_text(raw.get("type")) or ("message" if "role" in raw else "item_reference")
    if kind == "message":
        return _message(raw, at, notes)
    if kind == "reasoning":
        blocks = [*as_list(raw.get("summary")), *as_list(raw.get("content"))]
        text = "\n".join(as_text(as_object(block).get("text")) for block in blocks)
        signature, item_id = as_text(raw.get("encrypted_content")), as_text(raw.get("id"))
        return "assistant", [Reasoning(text, signature, item_id, pointer=at)]
    if kind in ("additional_tools", "tool_search_output"):
        _declare(raw.get("tools"), at + "/tools", notes)
    elif kind == "configuration_update":
        _change_tools(as_object(raw.get("tools")), at + "/tools", notes)
    if kind.endswith("_call") or kind in ("mcp_approval_request", "program"):
        return "assistant", [_call(raw, kind, at, notes)]
    if kind.endswith("_output") or kind == "mcp_approval_response":
        result = _result(raw, kind, at, notes)
        return "assistant" if result.server else "tool", [result]
    return _ITEM_ROLES.get(kind, "assistant"), [Other(kind, pointer=at)]


def _change_tools(update: Object, at: str, notes: Notes) -> None:
    if "replace" in update:
        notes.remove_tool(EVERY_TOOL)
    for reference in map(as_object, as_list(update.get("remove"))):
        if reference.get("type") != "mcp":
            notes.remove_tool(as_text(reference.get("name") or reference.get("type")))
    for key in ("replace", "add"):
        for where, entry in notes.objects(update.get(key), f"{at}/{key}"):
            if definition := as_object(entry.get("definition")):
                _declare_one(definition, where + "/definition", notes)
            elif reference := as_object(entry.get("reference")):
                notes.refer_to_tool(as_text(reference.get("name") or reference.get("type")), where)


def _message(raw: Object, at: str, notes: Notes) -> tuple[Role, list[Part]]:
    notes.rest(raw, at, {"type", "role", "content", "id", "status"})
    role = OPENAI_ROLES.get(as_text(raw.get("role")))
    if role is None:
        message = f"{dumps(raw.get('role'))} is not a Responses role"
        notes.bad_field(at + "/role", message, "Send results as `function_call_output`.")
    elif raw.get("tool_calls"):
        message = "`tool_calls` belongs to Chat Completions"
        notes.bad_field(at + "/tool_calls", message, "Send `function_call` items.")
    else:
        notes.need(raw, at, "content", str, list)
    return role or "user", notes.content(raw.get("content") or None, at + "/content", _block)


def _call(raw: Object, kind: str, at: str, notes: Notes) -> Call:
    call = Call(
        as_id(raw.get("call_id")),
        as_text(raw.get("name")),
        may_wait=raw.get("async") is True,
        namespace=as_text(raw.get("namespace")),
        item_id=as_text(raw.get("id")),
        layout=_CALL,
        pointer=at,
    )
    if kind in ("function_call", "custom_tool_call"):
        key = "arguments" if kind == "function_call" else "input"
        notes.rest(raw, at, {"type", "id", "call_id", "name", "status", "namespace", key})
        for field in ("call_id", "name", key):
            notes.need(raw, at, field, str)
        if kind == "function_call":
            return set_text_arguments(call, raw.get(key))
        call.kind, call.layout = "custom", Layout("/call_id", "/name", "/input")
        call.arguments = call.text = as_text(raw.get(key))
        return call
    key = next((key for key in _PAYLOAD_KEYS if key in raw), "")
    hosted = resolve(raw, "/environment/type") == "container_reference"
    by_client = kind in _CLIENT_CALLS or raw.get("execution") == "client"
    call.kind, call.server = kind, hosted or not (by_client or kind == "mcp_approval_request")
    call.name = call.name or kind.removesuffix("_call")
    call.layout = Layout("/call_id" if call.id else "/id", "", key and "/" + key)
    call.id = call.id or call.item_id or None
    if kind.startswith("mcp_"):
        return set_text_arguments(call, raw.get(key))
    value = raw.get(key) if key else {}
    call.arguments = value if type(value) is dict else {key: value}
    return call


def _result(raw: Object, kind: str, at: str, notes: Notes) -> Result:
    if kind in ("function_call_output", "custom_tool_call_output"):
        notes.rest(raw, at, {"type", "id", "call_id", "output", "status"})
        notes.need(raw, at, "output", str, list)
        content = notes.content(raw.get("output"), at + "/output", _block)
        result = Result(as_id(raw.get("call_id")), "", tuple(content), layout=_RESULT, pointer=at)
        # Codex names the tool only in what a script sends by `notify()`, beside its real result.
        result.running = kind == "custom_tool_call_output" and "name" in raw
        return result
    id_key = next((key for key in ("call_id", "approval_request_id", "id") if key in raw), "id")
    key = next((key for key in ("output", "tools", "approve", "result") if key in raw), "output")
    result = Result(as_id(raw.get(id_key)), layout=Layout("/" + id_key, "", "/" + key), pointer=at)
    result.content = (stringified(raw.get(key), f"{at}/{key}"),)
    is_hosted_search = kind == "tool_search_output" and not raw.get("call_id")
    is_hosted = is_hosted_search or kind in ("program_output", "clock_call_output")
    result.server = is_hosted or raw.get("execution") == "server"
    return result


def _block(block: Object, at: str, notes: Notes) -> Part:
    kind = as_text(block.get("type"))
    known = {"type", "text", "refusal", "image_url", "file_id", "file_url", "file_data"}
    notes.rest(block, at, known | {"detail"} if block.get("detail") == "auto" else known)
    if kind in ("input_image", "input_file"):
        mime = "image/*" if kind == "input_image" else "application/pdf"
        if file_id := as_text(block.get("file_id")):
            return Media(mime, file_id=file_id, pointer=at)
        url = block.get("image_url") or block.get("file_url") or block.get("file_data")
        return Media.from_url(as_text(url), at, mime)
    if kind in ("", "text", "image_url", "tool_use", "tool_result"):
        message = f"{dumps(block.get('type'))} is not a Responses content type"
        notes.bad_field(at, message, "Use `input_text`, `output_text` or `input_image`.")
    if kind in ("input_text", "output_text", "text", "refusal"):
        return Text(as_text(block.get("text") or block.get("refusal")), pointer=at)
    return Other(kind, pointer=at)


def read_reply(body: Object) -> Reply:
    notes = Notes()
    items = notes.objects(body.get("output"), "/output")
    parts = [part for at, item in items for part in _item(item, at, notes)[1]]
    status = as_text(body.get("status"))
    reply = Reply(
        id=as_text(body.get("id")),
        model=as_text(body.get("model")),
        parts=tuple(parts),
        parts_at="/output" if "output" in body else "",
        tools=tuple(notes.tools),
        item_ids=tuple(as_text(as_object(item).get("id")) for item in as_list(body.get("output"))),
        stop=_STOPS.get(status, "end" if "output" in body else None),
        stop_text=status,
        stop_at="/status",
        usage=read_usage(body, "input_tokens", "output_tokens"),
        extras=tuple(notes.extras),
    )
    if reason := as_text(as_object(body.get("incomplete_details")).get("reason")):
        reply.stop_text, reply.stop_at = reason, "/incomplete_details/reason"
        reply.stop = "refusal" if reason == "content_filter" else "length"
    for part in parts:
        if isinstance(part, Result):
            part.server = True
        elif isinstance(part, Text) and resolve(body, part.pointer + "/type") == "refusal":
            reply.stop, reply.stop_text, reply.stop_at = "refusal", "refusal", part.pointer
    return reply
