"""A request as a list of what it says, to tell in words how two requests differ."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from inspector.analysis.changes import contrast, settings_of
from inspector.analysis.compare import differing_nodes, result_value
from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Media, Other, Part, Request, Text
from inspector.model.jsontext import Json, Object, encode
from inspector.model.pointer import dotted, resolve
from inspector.model.text import quote

_INCIDENTAL = {
    *("stream", "stream_options", "metadata", "user", "safety_identifier", "prompt_cache_key"),
    *("type", "client_metadata", "user_prompt_id", "project"),
}


def lasting_settings(request: Request) -> Object:
    """The settings that bear on the reply."""
    return {key: value for key, value in settings_of(request).items() if key not in _INCIDENTAL}


def said_in(part: Part) -> Json:
    if isinstance(part, Call):
        return {"call": part.name, "arguments": part.arguments_or_text}
    if isinstance(part, Media):
        return {"media": part.data or part.url or part.file_id}
    return part.text if isinstance(part, Text) and part.text else None


def _setup(turn: Turn, same_api: bool) -> Object:
    request, tools = turn.request, turn.request.toolset.tools
    return {
        "system": request.system_text,
        "tools": {tool.name: tool.raw if same_api else "declared" for tool in tools},
        **(
            {"model": request.model, **lasting_settings(request)}
            if same_api
            else {"choice": request.choice.mode}
        ),
    }


def _history(turn: Turn) -> list[tuple[str, str, Json]]:
    """What each thing is, where it stands, and its value."""
    said = []
    for step in reversed(list(turn.step.backwards())):
        at, role = step.pointer or "a stored step", step.message.role
        for part in step.message.parts:
            value = (
                resolve(step.message.raw, part.pointer)
                if isinstance(part, Other)
                else said_in(part)
            )
            if value is not None:
                said.append(("call" if isinstance(part, Call) else f"{role} message", at, value))
        said += (
            ("error result" if x.result.is_error else "result", at, result_value(x.result))
            for x in step.links
        )
    return said


def request_differences(recorded: Turn, sent: Turn) -> Iterator[str]:
    same_api = recorded.dialect is sent.dialect
    old, new = _history(recorded), _history(sent)
    keys = [[(kind, encode(value, sort=True)) for kind, _, value in each] for each in (old, new)]
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, keys[0], keys[1], autojunk=False
    ).get_opcodes():
        gone, came = (
            (old[old_start:old_end], new[new_start:new_end]) if tag != "equal" else ([], [])
        )
        while gone and came and gone[0][0] == came[0][0]:
            (kind, _, was), (_, at, now) = gone.pop(0), came.pop(0)
            for inner, *values in differing_nodes(was, now):
                where = f" in {dotted(inner).lstrip('.')}" if inner else ""
                yield f"the {kind} at {at} changed{where}: {contrast(*values)}"
        yield from (f"this has one more {kind} at {at}: {quote(value)}" for kind, at, value in came)
        yield from (f"this lacks the {kind} at {at}: {quote(value)}" for kind, at, value in gone)
    for at, was, now in differing_nodes(_setup(recorded, same_api), _setup(sent, same_api)):
        yield f"{dotted(at)[1:]} changed: {contrast(was, now)}"
