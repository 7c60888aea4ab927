"""Chat Completions streams."""

from collections import defaultdict
from collections.abc import Iterator

from inspector.dialects.base import Folded
from inspector.dialects.event_grammar import lacking
from inspector.dialects.streams.sse import DONE
from inspector.dialects.writing import fragments
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps

_FRAMING = ("index", "function", "custom")
"""The fields of a fragment that are not simply copied to its call."""


class _Choice:
    """One choice, growing by deltas."""

    def __init__(self) -> None:
        self.fields: Object = {"finish_reason": None}
        self.message: Object = {"role": None, "content": None}
        self.texts: dict[str, list[str]] = defaultdict(list)
        self.blocks: list[Object] = []
        """Of a content that comes as lists, or as lists and strings in turn."""
        self.calls: list[Object] = []
        self.arguments: list[list[str]] = []
        self.by_index: dict[int | None, int] = {}
        self.by_id: dict[str, int] = {}
        self.legacy = False
        self.misnumbered: dict[int, str] = {}
        self.early_ending = ""
        """A finish reason that more content followed."""

    def add(self, choice: Object) -> None:
        if self.fields["finish_reason"] and not self.early_ending:
            delta = as_object(choice.get("delta"))
            if delta.get("content") or delta.get("tool_calls"):
                self.early_ending = dumps(self.fields["finish_reason"])
        for key, value in as_object(choice.get("delta")).items():
            if key == "tool_calls":
                for fragment in as_list(value):
                    self._add_fragment(as_object(fragment))
            elif key == "function_call" and any(as_object(value).values()):
                self.legacy = True
                self._add_fragment({"index": 0, "function": value})
            elif key == "content" and type(value) is list:
                self._close_text()
                for block in map(as_object, value):
                    self._add_block(block)
            elif type(value) is str and key != "role":
                self.texts[key].append(value)
            elif type(value) is list and type(self.message.get(key)) is list:
                self.message[key] += value
            elif value is not None:
                self.message[key] = value
        for key, value in choice.items():
            if value and key not in ("delta", "index", "message"):
                self.fields[key] = value

    def _close_text(self) -> None:
        if text := "".join(self.texts.pop("content", ())):
            self._add_block({"type": "text", "text": text})

    def _add_block(self, block: Object) -> None:
        """A block of the last one's type continues it."""
        kind, last = as_text(block.get("type")), self.blocks[-1] if self.blocks else {}
        is_alike = last.get("type") == kind and type(last.get(kind)) is type(block.get(kind))
        if is_alike and type(block.get(kind)) in (str, list):
            last[kind] += block[kind]
        else:
            self.blocks.append(block)

    def _add_fragment(self, fragment: Object) -> None:
        kind = "custom" if any(as_object(fragment.get("custom")).values()) else "function"
        inner = as_object(fragment.get(kind))
        position = self._position(fragment, as_text(inner.get("name")))
        call = self.calls[position]
        for key, value in fragment.items():
            if key not in _FRAMING and value is not None and not call.get(key):
                call[key] = value
        target = call.setdefault(kind, {})
        name, known = as_text(inner.get("name")), target.get("name", "")
        if name and name == known:
            self.misnumbered.setdefault(position, "repeats its name, which clients join to itself")
        target["name"] = known if name == known else known + name
        payload = "input" if kind == "custom" else "arguments"
        value = inner.get(payload)
        if type(value) is str:
            self.arguments[position].append(value)
        elif value is not None:
            target[payload] = value

    def _position(self, fragment: Object, name: str) -> int:
        """Which call a fragment continues. Servers drop or reuse `index`, so a new id decides."""
        index = as_count(fragment["index"]) if type(fragment.get("index")) is int else None
        identifier = as_text(fragment.get("id"))
        position = self.by_index.get(index)
        if position is None:
            if index is None and not name and self.calls:
                return self.by_id.get(identifier, len(self.calls) - 1)
        elif identifier in self.by_id and (index is not None or not name):
            same = self.calls[position].get("id") == identifier
            return position if same else self.by_id[identifier]
        elif not name or (not identifier and index is not None and not self._closed(position)):
            return position
        new = len(self.calls)
        if position is not None and index is not None:
            self.misnumbered[new] = f"reuses the index {index} of an earlier call"
        elif index is None and new:
            self.misnumbered[new] = "has no `index` to tell it from the call before"
        elif index is not None and not name and not identifier:
            self.misnumbered[new] = f"continues at index {index}, where no call was opened"
        self.calls.append({})
        self.arguments.append([])
        self.by_index[index] = new
        if identifier:
            self.by_id[identifier] = new
        return new

    def _closed(self, position: int) -> bool:
        pieces = self.arguments[position]
        return len(pieces) == 1 and pieces[0].endswith("}") and not self.calls[position].get("id")

    def finish(self, index: int) -> Object:
        if self.blocks:
            self._close_text()
            self.message["content"] = self.blocks
        message = self.message | {key: "".join(texts) for key, texts in self.texts.items()}
        message["role"] = message["role"] or "assistant"
        for call, pieces in zip(self.calls, self.arguments, strict=True):
            if pieces:
                kind, key = ("custom", "input") if "custom" in call else ("function", "arguments")
                call[kind][key] = "".join(pieces)
        if self.legacy:
            message["function_call"] = self.calls[0].get("function")
        elif self.calls:
            message["tool_calls"] = self.calls
        return {"index": index, "message": message, **self.fields}

    def faults(self, at: str) -> Iterator[Fault]:
        for position, problem in self.misnumbered.items():
            message = f"the streamed call {dumps(self.calls[position].get('id'))} {problem}"
            yield Fault(
                f"{at}/message/tool_calls/{position}", message, rule=Defect.STREAM_MISNUMBERED
            )
        if ending := self.early_ending:
            message = (
                f"the stream goes on after its finish reason {ending}, where clients stop reading"
            )
            yield Fault(at + "/finish_reason", message, rule=Defect.STREAM_GRAMMAR)
        elif self.calls and self.fields["finish_reason"] and not self.message["role"]:
            yield lacking(
                at + "/message", "no delta has a `role`, so clients fail or lose the calls"
            )


def fold(events: list[Object]) -> Folded:
    body: Object = {}
    choices: dict[int, _Choice] = defaultdict(_Choice)
    for event in events:
        if not body.get("id"):
            body |= event
        elif event.get("usage"):
            body["usage"] = event["usage"]
        elif "x_groq" in event and (usage := as_object(event["x_groq"]).get("usage")):
            body["usage"] = usage
        for choice in as_list(event.get("choices")):
            if type(choice) is dict:
                choices[as_count(choice.get("index"))].add(choice)
    ordered = sorted(choices)
    body |= {"object": "chat.completion", "choices": [choices[n].finish(n) for n in ordered]}
    faults = [
        fault
        for place, index in enumerate(ordered)
        for fault in choices[index].faults(f"/choices/{place}")
    ]
    complete = bool(choices) and all(choice.fields["finish_reason"] for choice in choices.values())
    return Folded(body, complete, faults)


def unfold(body: Object) -> list[tuple[str, Json]]:
    choice = body["choices"][0]
    message = choice["message"]
    deltas = [{k: value for k, value in message.items() if k not in ("content", "tool_calls")}]
    deltas += ({"content": text} for text in fragments(as_text(message.get("content"))))
    deltas += ({"content": [block]} for block in as_list(message.get("content")))
    for index, call in enumerate(as_list(message.get("tool_calls"))):
        kind, key = ("custom", "input") if "custom" in call else ("function", "arguments")
        pieces = [{**call, kind: {**call[kind], key: ""}}]
        pieces += ({kind: {key: text}} for text in fragments(call[kind].get(key, "")))
        deltas += ({"tool_calls": [{**piece, "index": index}]} for piece in pieces)
    common = {key: body.get(key) for key in ("id", "created", "model")}
    common["object"] = "chat.completion.chunk"
    chunks = [{**common, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    last = {"index": 0, "delta": {}, "finish_reason": choice.get("finish_reason")}
    chunks.append({**common, "choices": [last], "usage": body.get("usage")})
    return [*(("", chunk) for chunk in chunks), ("", DONE)]
