"""Any part of a request or reply. Only what is known to be structure is kept."""

import re

from inspector.analysis.session import Session
from inspector.formats.anonymize.errors import ErrorWording
from inspector.formats.anonymize.placeholders import Placeholders
from inspector.formats.anonymize.schemas import SchemaAnonymizer, declared_parameters
from inspector.formats.anonymize.vocabulary import is_error_wording, is_protocol_name
from inspector.model.canonical import Call, Message, Part, Reasoning, Result
from inspector.model.jsontext import Json, as_object, as_text, dumps

_ENUM_KEY = re.compile(
    r"(\w+_)?(type|role|object|status|mode|format|detail|effort|execution|phase|include|ttl|tier"
    r"|choice|behavior|reason|verbosity|truncation|display|outcome|language|callers|modalities)"
    r"|\w+(Type|Reason|Level|Modalities)|function_call|anthropic_version|summary|modality"
    r"|context|scope|keep"
)
_ID_KEY = re.compile(r"(\w+_)?id|responseId|conversation")
_NAME_KEY = re.compile(
    r"(tool_|toolset_)?name|namespace|tools|tool_choice|allowed_?[fF]unction_?[nN]ames|toolType"
)
_MODEL_KEY = re.compile(r"model|modelVersion|model_version|agent")
_FIGURE_KEY = re.compile(
    r"(\w+_)?(index|tokens|penalty)|\w+(Tokens|TokenCount)|tokenCount|candidateCount|thinkingBudget"
    r"|sequence_number|created|(created|completed|expires)_at|max_(uses|tool_calls)|web_\w+_requests"
    r"|temperature|top_?[pPkK]|n"
)
_CODE_KEY = re.compile(r"code|status|finishReason|mode")
_CONTENT_KEY = re.compile(r"content|text|input|output|result|detail|data|value|prompt|system")
_BLOCK_FIELDS = {"role", "parts", "format", "verbosity"}
_SCHEMA_KEY = re.compile(r"parameters(_?[jJ]son_?[sS]chema)?|(\w+_)?schema|\w+Schema")
_DATA_KEY = re.compile(
    r"arguments|args|input_examples|partial_json|numberValue|stringValue|(\w+_)?metadata|labels"
    r"|variables|attributes|headers|env|filters?|action|actions|operation|user_location"
)
_TOKEN_KEY = re.compile(r"logprobs|logprobsResult|logit_bias|tokens|\w*token_ids|bytes")
_BLOB_KEY = re.compile(r"signature|thought_?[sS]ignature|encrypted_content|data")
_ERROR_KEY = re.compile(r"message|error|detail|msg|param|finishMessage|reason")
_BLOCK_TYPE = re.compile(
    r"(\w+_)?(text|image|file|audio)(_url)?|document|tool_reference|search_result"
)
_RESULT_PLACES = (
    *(("tool", "content"), ("tool_result", "content"), ("function_result", "result")),
    *(("function", "content"), ("mcp_tool_result", "content")),
    *(("function_call_output", "output"), ("custom_tool_call_output", "output")),
)
_RESULT_HOLDERS = ("functionResponse", "function_response", "toolResponse")
_PLAIN_ID = re.compile(r"[\w.:|/+=$-]{0,600}", re.ASCII)
_PLAIN_NAME = re.compile(r"[\w.-]{0,128}", re.ASCII)
_PATH_NAME = re.compile(r"""\[\d+\]|([^$.\[\]'"]+)""")


class Names:
    """The ids, and the names of models and tools, where the dialects' readers have found them."""

    def __init__(self, session: Session) -> None:
        self.ids: set[str] = set()
        self.models = {m for turn in session.turns for m in (turn.request.model, turn.reply.model)}
        self.declared = {
            name for turn in session.turns for t in turn.tools for name in (t.name, t.namespace)
        }
        self.called: set[str] = set()
        seen: set[Message] = set()
        for turn in session.turns:
            request, reply = turn.request, turn.reply
            self.ids |= {request.previous_id, request.conversation_id, reply.id, *reply.item_ids}
            self.called.update(request.choice.names)
            self._add((*reply.parts, *reply.other_calls))
            for step in turn.step.backwards():
                if step.message not in seen:
                    seen.add(step.message)
                    self.ids.add(step.message.item_id)
                    self._add(step.message.parts)
                elif turn.parent and step is turn.parent.step:
                    break

    def _add(self, parts: tuple[Part, ...]) -> None:
        for part in parts:
            if isinstance(part, Call | Result):
                self.ids.add(part.id or "")
                self.called |= {part.name, part.namespace}
            if isinstance(part, Call | Reasoning):
                self.ids.add(part.item_id)


class BodyAnonymizer:
    def __init__(self, session: Session) -> None:
        self.placeholders = Placeholders(declared_parameters(session))
        self._schemas = SchemaAnonymizer(self.placeholders, session)
        self._names = Names(session)
        self._structure: set[str] = set()
        self.wording: ErrorWording | None = None
        """None while the texts are still being collected."""

    def is_kept(self, text: str) -> bool:
        """Whether the export has this text anyway."""
        names = self._names
        is_id = text in names.ids and _PLAIN_ID.fullmatch(text)
        is_name = text in names.called and _PLAIN_NAME.fullmatch(text)
        known = self._structure, names.declared, names.models, self.placeholders.parameters
        return any(text in each for each in known) or bool(is_id or is_name)

    def node(self, node: Json, key: str = "", holder: str = "", *, failed: bool = False) -> Json:
        """`holder` is the kind of the object that has the key. `failed`: this is an error reply."""
        placeholders = self.placeholders
        if type(node) is dict and _SCHEMA_KEY.fullmatch(key) and "schema" not in node:
            return self._schemas.schema(node)
        is_input = key == "input" and holder.endswith("tool_use")
        if is_input or _DATA_KEY.fullmatch(key) or (key == "delta" and "arguments" in holder):
            is_json = type(node) is str and key not in ("stringValue", "action", "operation")
            return placeholders.json_text(node) if is_json else placeholders.value(node)
        if _is_result_data(node, key, holder):
            label = placeholders.text(dumps(node))
            if type(node) is list:
                return [label]
            return {"error" if list(node) == ["error"] else "output": label}
        if _TOKEN_KEY.fullmatch(key):
            return placeholders.blank(node)
        if type(node) is dict and _CONTENT_KEY.fullmatch(key) and not _is_block(node):
            return placeholders.value(node)
        if type(node) is dict:
            kind = key if key in _RESULT_HOLDERS else as_text(node.get("type") or node.get("role"))
            return dict(self._member(name, item, kind, failed) for name, item in node.items())
        if type(node) is list:
            if any(type(item) in (int, float) for item in node):
                return placeholders.blank(node)
            return [self.node(item, key, holder, failed=failed) for item in node]
        if type(node) is str:
            return self._string(node, key, holder, failed)
        is_code = _CODE_KEY.fullmatch(key) and type(node) is int and 0 <= node < 600
        return node if is_code or _FIGURE_KEY.fullmatch(key) else placeholders.value(node)

    def _member(self, key: str, item: Json, holder: str, failed: bool) -> tuple[str, Json]:
        if not is_protocol_name(key):
            return self.placeholders.key(key), self.placeholders.blank(item)
        self._structure.add(key)
        return key, self.node(item, key, holder, failed=failed)

    def _string(self, text: str, key: str, holder: str, failed: bool) -> str:
        names, placeholders = self._names, self.placeholders
        if failed and key in ("code", "type", "status") and is_error_wording(text):
            return text
        if _ENUM_KEY.fullmatch(key) and is_protocol_name(text):
            self._structure.add(text)
            return text
        if failed and _ERROR_KEY.fullmatch(key):
            return self.wording.anonymous(text) if self.wording else ""
        if _MODEL_KEY.fullmatch(key) and text in names.models:
            return text
        is_name = _NAME_KEY.fullmatch(key)
        if is_name and text in names.declared:
            return text
        if (is_name and text in names.called) or (_ID_KEY.fullmatch(key) and text in names.ids):
            # A model may spill its arguments into a name. The space keeps such a one malformed.
            is_plain = (_PLAIN_NAME if is_name else _PLAIN_ID).fullmatch(text)
            return text if is_plain else placeholders.text(text).replace("-", " ")
        if key == "name" and not holder and any(text in name for name in names.declared):
            return text  # A stream may send a name in pieces.
        if key in ("jsonPath", "json_path"):
            return _PATH_NAME.sub(lambda m: placeholders.key(m[1]) if m[1] else m[0], text)
        return placeholders.blob(text) if _BLOB_KEY.fullmatch(key) else placeholders.text(text)


def _is_block(node: Json) -> bool:
    """Not a user's own object, sent where a text or a block belongs."""
    is_typed = is_protocol_name(as_text(node.get("type")))
    return is_typed or bool(_BLOCK_FIELDS & node.keys()) or node.keys() == {"id"}


def _is_result_data(node: Json, key: str, holder: str) -> bool:
    """A result's own keys may be as private as its values, so it is replaced whole."""
    if type(node) not in (dict, list):
        return False
    if holder in _RESULT_HOLDERS:
        return key != "parts"
    blocks = node if type(node) is list else [node]
    kinds = (as_text(as_object(block).get("type")) for block in blocks)
    return (holder, key) in _RESULT_PLACES and not all(map(_BLOCK_TYPE.fullmatch, kinds))
