"""Messages streams."""

from collections.abc import Iterator

from inspector.dialects.base import Folded
from inspector.dialects.event_grammar import EventGrammar, named_by
from inspector.dialects.indexed_blocks import IndexedBlocks
from inspector.dialects.reading import parsed_or_text, stringified
from inspector.dialects.writing import fragments
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, present

_DELTA_FIELDS = {
    "text_delta": "text",
    "input_json_delta": "partial_json",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "compaction_delta": "content",
}
_GRAMMAR = EventGrammar(
    "message_start",
    ("message_stop",),
    ("content_block_",),
    {
        "message_start": ("/message/content", "/message/usage"),
        "content_block_start": ("/index", "/content_block"),
        "content_block_delta": ("/index", "/delta"),
        "content_block_stop": ("/index",),
        "message_delta": ("/delta", "/usage"),
    },
    needs_opening=True,
)
_BLOCKS_OF = {"text_delta": "text", "input_json_delta": "tool_use", "thinking_delta": "thinking"}
_STREAMED_FIELDS = {
    "text": "text_delta",
    "input": "input_json_delta",
    "thinking": "thinking_delta",
    "signature": "signature_delta",
}


def fold(events: list[Object]) -> Folded:
    body: Object = {}
    content, complete = IndexedBlocks("/content"), False
    left_out: list[Object] = []
    breaches = _GRAMMAR.faults(named_by("type", events), "/content", _broken_blocks(events))
    for event in events:
        kind = event.get("type")
        if kind == "content_block_delta":
            position, delta = content.position(event.get("index")), as_object(event.get("delta"))
            if position is None:
                continue
            if key := _DELTA_FIELDS.get(as_text(delta.get("type"))):
                content.extend(position, key, delta.get(key))
            elif "citation" in delta:
                block = content.blocks[position]
                block["citations"] = [*as_list(block.get("citations")), delta["citation"]]
        elif kind == "content_block_start":
            content.open(event.get("index"), as_object(event.get("content_block")))
        elif kind == "content_block_stop" and event.get("incomplete"):
            left_out += filter(None, [content.release(event.get("index"))])
        elif kind == "message_start":
            body = as_object(event.get("message"))
        elif kind == "message_delta":
            usage = as_object(body.get("usage")) | present(**as_object(event.get("usage")))
            body |= {**as_object(event.get("delta")), "usage": usage}
        elif kind == "message_stop":
            complete = True
    for block, key, text in content.joined():
        if key != "partial_json":
            block[key] = as_text(block.get(key)) + text
        elif text.strip():
            block["input"] = parsed_or_text(text)
    whole = (block for block in content.blocks if all(block is not each for each in left_out))
    body["content"] = [*as_list(body.get("content")), *whole]
    if left_out:
        body["incomplete_content"] = left_out
    return Folded(body, complete, content.faults + breaches)


def _broken_blocks(events: list[Object]) -> Iterator[Fault]:
    open_blocks: dict[int, str] = {}
    last: Json = None
    for event in events:
        kind, index, delta = event.get("type"), event.get("index"), event.get("delta")
        delta = delta.get("type") if type(delta) is dict else None
        if last == (last := (kind, index, delta)) and delta:
            continue
        index, problem = as_count(index), ""
        if kind == "content_block_delta":
            delta, block = as_text(delta), open_blocks.get(index)
            if block and not block.endswith(_BLOCKS_OF.get(delta, "")):
                problem = f"{delta} arrives for a {block} block"
        elif kind == "content_block_start":
            open_blocks[index] = as_text(as_object(event.get("content_block")).get("type"))
        elif kind == "content_block_stop":
            open_blocks.pop(index, None)
        elif kind == "message_stop" and open_blocks:
            problem = f"the {open_blocks.popitem()[1]} block never gets its content_block_stop"
        if problem:
            yield Fault("/content", problem, rule=Defect.STREAM_GRAMMAR)


def unfold(body: Object) -> list[tuple[str, Json]]:
    events: list[tuple[str, Json]] = []

    def emit(kind: str, **fields: Json) -> None:
        events.append((kind, {"type": kind, **fields}))

    emit("message_start", message={**body, "content": [], "stop_reason": None})
    for index, block in enumerate(body["content"]):
        streamed = {key: kind for key, kind in _STREAMED_FIELDS.items() if key in block}
        opening = block | {key: {} if key == "input" else "" for key in streamed}
        emit("content_block_start", index=index, content_block=opening)
        for key, kind in streamed.items():
            whole = stringified(block[key], "").text
            for text in [whole] if key == "signature" else fragments(whole):
                delta = {"type": kind, _DELTA_FIELDS[kind]: text}
                emit("content_block_delta", index=index, delta=delta)
        emit("content_block_stop", index=index)
    stop = {"stop_reason": body.get("stop_reason"), "stop_sequence": body.get("stop_sequence")}
    emit("message_delta", delta=stop, usage=body.get("usage") or {"output_tokens": 0})
    emit("message_stop")
    return events
