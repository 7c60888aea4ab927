"""Replaces what people wrote or computed by placeholders, and keeps the structure and the ids."""

import re
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec.structs import replace

from inspector.analysis import schemas
from inspector.analysis.session import Session
from inspector.analysis.turn import Turn
from inspector.dialects import host_and_path
from inspector.dialects.events import is_stream
from inspector.dialects.gemini.write import SKIP_SIGNATURE
from inspector.model.body import Body, BodyRewriter
from inspector.model.exchange import Exchange, Failure, Headers
from inspector.model.jsontext import (
    Json,
    Object,
    as_object,
    as_text,
    dumps,
    encode,
    loads,
    try_loads,
)
from inspector.model.pointer import keys, resolve
from inspector.storage.fragments import Stream, refit_chunks

_STRUCTURAL = re.compile(
    r"type|event_type|role|object|model|modelVersion|name|namespace|tool_name|toolset_name|status|mode"
    r"|(\w+_)?id|responseId|(native_)?finish_?[rR]eason|stop_reason|blockReason|reason|format|detail"
    r"|(mime|media)_?[tT]ype|tool_choice|function_call|(reasoning_)?effort|execution|phase|include"
    r"|allowed_?[fF]unction_?[nN]ames|tools|anthropic_version|jsonPath|prefix_mismatch_behavior"
    r"|service_tier|param|ttl"
)
_SCHEMA_KEYS = {
    *(
        "parameters",
        "input_schema",
        "inputSchema",
        "parametersJsonSchema",
        "parameters_json_schema",
    ),
    *("schema", "responseSchema", "responseJsonSchema", "output_schema"),
}
_ARGUMENT_KEYS = {"arguments", "args", "input_examples", "partial_json"}
_CONTAINERS = re.compile(
    r"|messages?|contents?|input|outputs?|steps?|parts?|items?|choices|candidates|delta"
    r"|content_block"
    r"|request|response|interaction|errors?|result|tools?|functions?|custom|definition|caller|source"
    r"|tool_calls|tool_references|tool_?(choice|[cC]onfig|[cC]all|[rR]esponse)|allowed_tools|system"
    r"|function_?([cC]all|[rR]esponse|[dD]eclarations|[cC]alling_?[cC]onfig)|partial_?[aA]rgs|summary"
    r"|(inline|file)_?[dD]ata|image_url|file|input_audio|usage\w*|\w+_?[dD]etails|thinking\w*|reasoning"
    r"|(generation|output)_?[cC]onfig|system_?[iI]nstruction|block_binding|cache_control|conversation"
    r"|text|format|response_format|json_schema|stream_options|promptFeedback|extra_content|google"
    r"|executable_?[cC]ode|code_?[eE]xecution_?[rR]esult|environment"
)
"""The protocol's own objects. Any other may hold a user's keys and numbers."""
_BLOCK_TYPES = re.compile(
    r"(\w+_)?(text|image|file|audio)(_url)?|document|tool_reference|search_result"
)
_SIGNATURE_KEYS = {
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "data",
}
_RESULT_KEYS = {"functionResponse": "response", "function_response": "response"}
_SCHEMA_WORDS = {
    "type",
    "format",
    "required",
    "$ref",
    "ref",
    "$schema",
    "propertyOrdering",
    "property_ordering",
}
_VALUE_CONSTRAINTS = {"pattern", "minLength", "maxLength", "multipleOf"}
_KEPT_HEADERS = ("content-type", "user-agent", "anthropic-version", "anthropic-beta")
_LOOSE_TOKEN = re.compile(r'"((?:[^"\\]|\\.?)*)("\s*:|"|$)|[^\s"{}\[\],:]+', re.DOTALL)
_QUOTED = re.compile(r"""(?<!\w)(['"`])(.+?)\1(?!\w)""", re.DOTALL)
_NAME_OR_PATH = re.compile(r"[a-z_$][\w.\[\]$-]{0,80}")
_SHORTEST_ECHO = 12


class _Placeholders:
    """Equal values get equal placeholders. Numbers keep their order, so bounds still hold."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self.numbers: dict[float, float] = {}
        self.property_names: set[str] = set()
        self.broken_constraints: set[tuple[str, str]] = set()

    def rank_numbers(self) -> None:
        rank = 0
        for number in sorted(self.numbers, key=abs):
            rank += number != 0
            size = rank if number == int(number) else rank + 0.5
            self.numbers[number] = -size if number < 0 else size

    def text(self, text: str) -> str:
        if not text.strip():
            return text
        if text.startswith("data:") and "," in text[:100]:
            return f"{text.partition(',')[0]},{self.blob(text.partition(',')[2])}"
        name = self._texts.setdefault(text, f"text-{len(self._texts) + 1}")
        return f"https://example.com/{name}" if text.startswith(("http://", "https://")) else name

    def blob(self, data: str) -> str:
        data = data.replace("-", "+").replace("_", "/").rstrip("=")
        if not data or SKIP_SIGNATURE.startswith(data):
            return SKIP_SIGNATURE if data else ""
        return b64encode(self.text(data).encode()).decode()

    def value(self, node: Json) -> Json:
        """Arguments, and the values that schemas compare them with."""
        if type(node) is dict:
            return {self._key(key): self.value(item) for key, item in node.items()}
        if type(node) is list:
            return [self.value(item) for item in node]
        if type(node) is str:
            return (
                self.json_text(node)
                if try_loads(node) and node.lstrip()[0] in "{["
                else self.text(node)
            )
        return self.numbers.setdefault(node, node) if type(node) in (int, float) else node

    def _key(self, key: str) -> str:
        """A key that no schema declares may be data, such as a name in a map."""
        return key if key in self.property_names else self.text(key)

    def error_text(self, message: str) -> str:
        """The provider's own words, without what it quotes or echoes."""

        def unquoted(found: re.Match[str]) -> str:
            is_name = found[2] in self.property_names or (
                _NAME_OR_PATH.fullmatch(found[2]) and found[2] not in self._texts
            )
            return found[0] if is_name else found[1] + self.text(found[2]) + found[1]

        for text in [
            text for text in self._texts if len(text) >= _SHORTEST_ECHO and text in message
        ]:
            message = message.replace(text, self._texts[text])
        return _QUOTED.sub(unquoted, message)

    def json_text(self, text: str) -> str:
        """JSON in a string. If it is broken, it stays broken in the same way."""
        try:
            return dumps(self.value(loads(text)))
        except ValueError:
            return _LOOSE_TOKEN.sub(self._loose_token, text)

    def _loose_token(self, token: re.Match[str]) -> str:
        if token[1] is None:
            return (
                token[0]
                if token[0] in ("true", "false", "null", "NaN")
                else "0"
                if try_loads(token[0]) is not None
                else "x"
            )
        return f'"{(self._key if token[2].endswith(":") else self.text)(token[1])}{token[2]}'

    def schema_node(self, node: Object, _at: str) -> Object:
        nested = {keyword for keyword, _, _ in schemas.subschemas(node, "")} | {"properties"}
        self.property_names.update(as_object(node.get("properties")))
        kept = {}
        for keyword, item in node.items():
            name = schemas.camel(keyword)
            if name in _VALUE_CONSTRAINTS and (name, dumps(item)) not in self.broken_constraints:
                continue
            is_shape = keyword in nested or name in (
                *_SCHEMA_WORDS,
                *_VALUE_CONSTRAINTS,
                *schemas.COUNTS,
            )
            kept[keyword] = item if is_shape else self.value(item)
        return kept

    def node(self, node: Json, key: str = "", holder: str = "") -> Json:
        """Any part of a body. Only what is known to be the protocol's own is kept."""
        if type(node) is dict and key in _SCHEMA_KEYS:
            return schemas.rewrite(node, self.schema_node)
        if key in _ARGUMENT_KEYS or (key == "input" and holder.endswith("tool_use")):
            return self.json_text(node) if type(node) is str else self.value(node)
        if _is_result_data(node, key, holder):
            label = self.text(dumps(node))
            return (
                [label]
                if type(node) is list
                else {"error" if list(node) == ["error"] else "output": label}
            )
        if key == "numberValue" or (type(node) is dict and not _CONTAINERS.fullmatch(key)):
            return self.value(node)
        if type(node) is dict:
            kind = (
                key
                if key in _RESULT_KEYS or key == "error"
                else as_text(node.get("type") or node.get("role"))
            )
            return {name: self.node(item, name, kind) for name, item in node.items()}
        if type(node) is list:
            return [self.node(item, key, "" if type(item) is dict else holder) for item in node]
        return self._string(node, key, holder) if type(node) is str else node

    def _string(self, text: str, key: str, holder: str) -> str:
        if holder == "error" and key in ("message", "code"):
            return self.error_text(text)
        speaker = key == "name" and holder in ("user", "assistant", "system", "developer")
        prose = key in ("reason", "detail") and not _NAME_OR_PATH.fullmatch(text)
        if _STRUCTURAL.fullmatch(key) and not (
            speaker or prose or (holder == "mcp_approval_response" and key == "reason")
        ):
            return text
        return self.blob(text) if key in _SIGNATURE_KEYS else self.text(text)


def _is_result_data(node: Json, key: str, holder: str) -> bool:
    """A result's own keys may be as private as its values, so it is replaced whole."""
    if type(node) not in (dict, list):
        return False
    blocks = type(node) is list and all(
        _BLOCK_TYPES.fullmatch(as_text(as_object(item).get("type"))) for item in node
    )
    in_result = (holder, key) in (
        ("tool", "content"),
        ("tool_result", "content"),
        ("function_result", "result"),
        ("function_call_output", "output"),
    )
    return _RESULT_KEYS.get(holder) == key or (in_result and not blocks)


class _Pass:
    def __init__(self, placeholders: _Placeholders) -> None:
        self._placeholders = placeholders
        self._bodies = BodyRewriter(self._document)

    def _document(self, data: bytes) -> bytes:
        try:
            return encode(self._placeholders.node(loads(data)))
        except ValueError:
            return self._placeholders.json_text(data.decode(errors="replace")).encode()

    def _request(self, turn: Turn) -> Body:
        if not turn.request.raw:
            return Body(self._document(bytes(turn.exchange.request)))
        listed = type(resolve(turn.request.raw, turn.request.history_at)) is list
        history = self._bodies.history(turn.step.node) if listed else None
        return self._bodies.pool.assemble(self._placeholders.node(turn.request.raw), history)

    def _reply(self, data: bytes) -> bytes:
        if not is_stream(data):
            return self._document(data) if data else data
        stream, wholes = Stream(data), []
        for key, holders in stream.runs():
            role = "arguments" if "arguments" in as_text(holders[0].get("type")) else key
            wholes.append(
                (key, holders, self._placeholders.node("".join(h[key] for h in holders), role))
            )
        for key, holders, _ in wholes:
            for holder in holders:
                holder[key] = ""
        for event in stream.events:
            _update_in_place(event, self._placeholders.node(event))
        for key, holders, whole in wholes:
            holders[-1][key] = whole
        return stream.rewritten(unreadable=b"{")

    def exchange(self, turn: Turn) -> Exchange:
        exchange, failure = turn.exchange, turn.exchange.failure
        response = self._reply(exchange.response)
        return replace(
            exchange,
            url=_anonymous_url(turn),
            request_headers=_plain(exchange.request_headers),
            request=self._request(turn),
            response_headers=_plain(exchange.response_headers),
            response=response,
            chunks=refit_chunks(exchange.chunks, exchange.response, response),
            failure=failure and Failure(failure.kind, f"the exchange broke: {failure.kind}"),
            edits=(),
        )


def _update_in_place(node: Json, new: Json) -> None:
    """Make a container equal to another, keeping the identity of the containers in it."""
    if type(node) is dict:
        for key in node.keys() - new.keys():
            del node[key]
    for key in new if type(node) is dict else range(len(node)) if type(node) is list else ():
        old = node.get(key) if type(node) is dict else node[key]
        if type(old) is type(new[key]) is dict or (
            type(old) is type(new[key]) is list and len(old) == len(new[key])
        ):
            _update_in_place(old, new[key])
        else:
            node[key] = new[key]


def _plain(headers: Headers) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() in _KEPT_HEADERS)


def _anonymous_url(turn: Turn) -> str:
    url = turn.exchange.url
    host, path = host_and_path(url)
    if not host or host == urlsplit(turn.dialect.url("", False)).hostname:
        return url
    path = re.sub(r"/(projects|deployments|accounts)/[^/]+", r"/\1/anonymous", path)
    if not turn.on_vendor_host:
        return "https://provider.example" + path
    if host.endswith("azure.com"):
        host = "anonymous." + host.partition(".")[2]
    return f"https://{host}{path}"


def anonymize(session: Session) -> Sequence[Exchange]:
    """The session's turns. Other exchanges are left out, since their content is unknown."""
    placeholders = _Placeholders()
    turns = {turn.number: turn for turn in session.turns}
    for finding in session.findings:
        if finding.schema_pointer:
            value = resolve(turns[finding.turn].request_body(), finding.schema_pointer)
            placeholders.broken_constraints.add((keys(finding.schema_pointer)[-1], dumps(value)))
    # The first pass only collects the numbers, texts and declared names, for the second.
    first = _Pass(placeholders)
    for turn in session.turns:
        first.exchange(turn)
    placeholders.rank_numbers()
    second = _Pass(placeholders)
    return [second.exchange(turn) for turn in session.turns]
