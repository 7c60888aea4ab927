"""generateContent streams."""

from collections import defaultdict

from inspector.dialects.base import Folded
from inspector.dialects.gemini.read import field, key_in, unwrap
from inspector.dialects.writing import fragments
from inspector.model.errors import MAX_NESTING
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text
from inspector.model.patterns import lazy_pattern

_PATH_STEP = lazy_pattern(r"""\.([^.\[]+)|\[(\d{1,9})\]|\[['"](.*?)['"]\]""")


class _Candidate:
    def __init__(self) -> None:
        self.fields: Object = {}
        self.parts: list[Json] = []
        self.texts: dict[int, list[str]] = {}
        self.open_call: Object | None = None
        self.open_path = ""
        self.goes_on = False
        """Content has followed its ending. Some models repeat the finish reason in each chunk."""

    def add(self, candidate: Object) -> None:
        parts = as_list(as_object(candidate.get("content")).get("parts"))
        if field(self.fields, "finishReason") and not field(candidate, "finishReason"):
            self.goes_on |= any(any(as_object(part).values()) for part in parts)
        self.fields |= candidate
        for part in parts:
            if type(part) is not dict:
                self.parts.append(part)
            elif type(part.get("text")) is str:
                self._add_text(part)
            elif type(field(part, "functionCall")) is dict:
                self._add_call(part)
            else:
                self.parts.append(part)

    def _add_text(self, part: Object) -> None:
        last = len(self.parts) - 1
        known = self.parts[last].keys() if last in self.texts else None
        is_open = known and "thoughtSignature" not in known
        if is_open and known == part.keys() - {"thoughtSignature"}:
            self.parts[last] = part
            self.texts[last].append(part["text"])
        elif part["text"] or len(part) > 1:
            self.texts[last + 1] = [part["text"]]
            self.parts.append(part)

    def _add_call(self, part: Object) -> None:
        """Vertex may stream a call as an opener and nameless fragments of its arguments."""
        fragment = part[key_in(part, "functionCall")]
        pieces = as_list(fragment.pop(key_in(fragment, "partialArgs"), None))
        continues = fragment.pop(key_in(fragment, "willContinue"), None)
        call = self.open_call
        if call is None or fragment.get("name"):
            if not fragment and not pieces:
                return
            call = fragment
            self.parts.append(part)
        for piece in pieces:
            call["args"] = as_object(call.get("args"))
            self._set_argument(call["args"], as_object(piece))
        self.open_call = call if continues else None

    def _set_argument(self, node: Json, piece: Object) -> None:
        path = as_text(field(piece, "jsonPath"))
        steps = [int(n) if n else name or quoted for name, n, quoted in _PATH_STEP.findall(path)]
        values = (field(piece, key) for key in ("stringValue", "numberValue", "boolValue"))
        value = next((value for value in values if value is not None), None)
        continued = self.open_path == path
        self.open_path = path if field(piece, "willContinue") else ""
        for depth, step in enumerate(steps[: MAX_NESTING // 2], 1):
            if type(node) is list and type(step) is int and step <= len(node):
                if step == len(node):
                    node.append(None)
            elif type(node) is dict and type(step) is str:
                node.setdefault(step, None)
            else:
                return
            if depth == len(steps):
                node[step] = as_text(node[step]) + as_text(value) if continued else value
            elif node[step] is None:
                node[step] = [] if type(steps[depth]) is int else {}
            node = node[step]

    def finish(self) -> Object:
        for position, pieces in self.texts.items():
            self.parts[position]["text"] = "".join(pieces)
        content = {"content": {"role": "model", "parts": self.parts}} if self.parts else {}
        return self.fields | content


def fold(events: list[Object]) -> Folded:
    body: Object = {}
    root = ""
    candidates: dict[int, _Candidate] = defaultdict(_Candidate)
    for event in events:
        chunk, wrapper = unwrap(event, "response")
        body, root = body | chunk, root or wrapper
        for candidate in map(as_object, as_list(chunk.get("candidates"))):
            candidates[as_count(candidate.get("index"))].add(candidate)
    ordered = [candidates[index] for index in sorted(candidates)]
    if ordered:
        body["candidates"] = [candidate.finish() for candidate in ordered]
    finished = bool(ordered) and all(field(each.fields, "finishReason") for each in ordered)
    blocked = field(as_object(field(body, "promptFeedback")), "blockReason")
    faults = [
        Fault(
            f"{root}/candidates/{place}/content/parts/{len(candidate.parts) - 1}",
            "the stream finishes while this call's arguments are still open",
            rule=Defect.STREAM_INCOMPLETE,
        )
        for place, candidate in enumerate(ordered)
        if finished and candidate.open_call is not None
    ]
    faults += (
        Fault(
            f"{root}/candidates/{place}/finishReason",
            "the stream goes on after its finish reason, where clients stop reading",
            rule=Defect.STREAM_GRAMMAR,
        )
        for place, candidate in enumerate(ordered)
        if candidate.goes_on
    )
    return Folded({"response": body} if root else body, finished or bool(blocked), faults)


def unfold(body: Object) -> list[tuple[str, Json]]:
    if "response" in body:
        return [("", {"response": chunk}) for _, chunk in unfold(body["response"])]
    candidate = body["candidates"][0]
    parts = []
    for part in candidate.get("content", {}).get("parts", ()):
        is_plain_text = list(part) == ["text"]
        parts += [{"text": text} for text in fragments(part["text"])] if is_plain_text else [part]
    chunks: list[Json] = [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}]}
        for part in parts[:-1]
    ]
    last = {**candidate, "content": {"role": "model", "parts": parts[-1:]}}
    return [("", chunk) for chunk in (*chunks, {**body, "candidates": [last]})]
