"""Ollama's streams: each line has a piece of the message, and calls come whole."""

from collections import defaultdict

from inspector.dialects.base import Folded
from inspector.dialects.writing import fragments
from inspector.model.jsontext import Json, Object, as_object, as_text

_TEXTS = ("thinking", "content")


def fold(events: list[Object]) -> Folded:
    body: Object = {}
    message: Object = {"role": "assistant", "content": ""}
    texts: dict[str, list[str]] = defaultdict(list)
    for event in events:
        body |= event
        for key, value in as_object(event.get("message")).items():
            if key in _TEXTS:
                texts[key].append(as_text(value))
            elif type(value) is list and type(message.get(key)) is list:
                message[key] += value
            elif value is not None:
                message[key] = value
    body["message"] = message | {key: "".join(pieces) for key, pieces in texts.items()}
    return Folded(body, body.get("done") is True)


def unfold(body: Object) -> list[tuple[str, Json]]:
    message, empty = body["message"], {"role": "assistant", "content": ""}
    pieces: list[Object] = [
        {key: text} for key in _TEXTS for text in fragments(message.get(key) or "")
    ]
    pieces += ({"tool_calls": [call]} for call in message.get("tool_calls") or ())
    common = {key: body[key] for key in ("model", "created_at") if key in body}
    lines = [{**common, "message": empty | piece, "done": False} for piece in pieces or [{}]]
    return [("", line) for line in (*lines, body | {"message": empty, "done": True})]
