"""Takes credentials out of an exchange, before it is saved, shown or exported."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from msgspec.structs import replace

from inspector.dialects.detection import by_path, host_and_path
from inspector.dialects.endpoints import is_generation_path
from inspector.dialects.streams.aws_frames import as_text_stream, edited_as_text
from inspector.model.body import Body, BodyPool
from inspector.model.exchange import Failure, Headers, header
from inspector.model.jsontext import Json, as_list, as_object, encode, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.privacy.echoes import Echoes, is_media, searchable
from inspector.privacy.secrets import PLACEHOLDER, mask_known_keys, placeholder
from inspector.privacy.secrets.values import looks_random

REDACTED = placeholder("credential")
_SECRET_NAME = lazy_pattern(
    r"auth(?!or$|ority)|token(?!s)|secret|cookie|passw|credential|signature|jwt|bearer|assertion"
    r"|(?:\b|_|api|access|app|license|master|private|sub\w*)keys?(?:\b|_)"
    r"|(?-i:[a-z]Key)|^(sig|code|pwd)$|-vk$",
    re.IGNORECASE,
)
_HARMLESS_NAME = lazy_pattern(
    r"rate-?limit|idempotency|(www|proxy)-authenticate|sec-websocket-key|page_?token"
    r"|(cache|partition|routing|surrogate)[_-]?key",
    re.IGNORECASE,
)
_CREDENTIAL_NAME = lazy_pattern(
    r"((^|api|access|secret|auth|private|master|virtual|subscription|functions|licen[cs]e|admin"
    r"|app|client|service|gateway)[_-]?keys?|token|secret|passw(or)?d|pwd|credentials?|signature"
    r"|auth(orization|entication)?|sig|jwt|bearer|assertion|code|-vk)([_-]?(value|header|v?\d+))?$",
    re.IGNORECASE,
)
"""It names the credential itself. `x-key-tpm-limit` only tells of one, and `x-project-key` may."""
_IDENTIFIER_NAME = lazy_pattern(r"(id|name|alias|user|model|url|uri)$", re.IGNORECASE)
_QUANTITY = lazy_pattern(r"-?\d{1,19}(\.\d+)?([eE][+-]?\d+)?|true|false", re.IGNORECASE)
_UNSEARCHABLE = Failure(
    "undecodable", "the reply is not text, so it could hide a credential, and was not kept"
)
_QUERY_FIELD = lazy_pattern(r"(?<=[?&#;])([^=&#?;]+)=([^&#\s]+)")
_USER_INFO = lazy_pattern(r"(?<=://)([^/?#\s]+)@")
_SUBPROTOCOL_KEY = lazy_pattern(r"(?<=api-key\.)([^\s,]+)")
_TOKEN_ENDPOINT = lazy_pattern(
    r"/(oauth\w*|token|tokeninfo|login|api[_-]?keys?|\w*_api_key|client_secrets|auth_?tokens|credentials?"
    r"|vaults?|realtime/\w*sessions)(/|$)|:(generate\w+Token|sign\w+)$",
    re.IGNORECASE,
)
_AWS_SIGNER = lazy_pattern(r"^AWS4-\S+ Credential=([^/]+)/")
_TOKEN_HOSTS = ("sts.", "oauth2.", "login.", "auth.", "accounts.", "iamcredentials.")
_TOOL_SETTINGS = (
    *(b"mcp", b"domain_secrets", b"uthConfig", b"auth_config", b"api_key", b"apiKey"),
    *(b'headers"', b"extra_query"),
)
_OWN_KEYS = (
    *("mcp_servers", "data_sources", "api_key", "apiKey"),
    *("headers", "extra_headers", "default_headers", "extra_query"),
)
_TEXT_FIELD = lazy_pattern(r'(?<!\\)"([\w-]{1,64})"\s*:\s*"([^"\\]+)"')
_SCHEMA_KEYS = (
    *("parameters", "input_schema", "functionDeclarations", "function_declarations", "function"),
    *("toolSpec", "tools", "input_examples", "output_schema", "filters"),
)


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _holds_credential(name: str, value: str) -> bool:
    """Whether a field's value must be removed from the field."""
    is_figure = _QUANTITY.fullmatch(value) and not _CREDENTIAL_NAME.search(name)
    return _is_secret_name(name) and not is_figure


def _is_credential(name: str, value: str) -> bool:
    """Whether it must be removed from bodies too, where a mistake would alter the traffic."""
    if _CREDENTIAL_NAME.search(name):
        return True
    return not _IDENTIFIER_NAME.search(name) and len(value) >= 16 and looks_random(value)


def _distinctive(secret: str) -> bool:
    """Stand-in keys such as `ollama` and `12345678` are ordinary values, which stay in bodies."""
    long_enough = len(secret) >= 16 or (len(secret) >= 8 and any(map(str.isdigit, secret)))
    return long_enough and not (PLACEHOLDER.search(secret) or _QUANTITY.fullmatch(secret))


@lru_cache(maxsize=1024)
def _clean_url(url: str) -> tuple[str, tuple[str, ...]]:
    found = [unquote(info).rpartition(":")[2] for info in _USER_INFO.findall(url)]

    def cleaned(field: re.Match[str]) -> str:
        name, value = unquote(field[1]), unquote(field[2])
        if not _holds_credential(name, value):
            return field[0]
        if _is_credential(name, value):
            found.append(value)
        return f"{field[1]}={REDACTED}"

    return mask_known_keys(_USER_INFO.sub("", _QUERY_FIELD.sub(cleaned, url))), tuple(found)


@lru_cache(maxsize=4096)
def _clean_header(name: str, value: str) -> tuple[tuple[str, str], tuple[str, ...]]:
    if not _holds_credential(name, value):
        text, found = _clean_url(_SUBPROTOCOL_KEY.sub(REDACTED, value))
        return (name, text), (*found, *_SUBPROTOCOL_KEY.findall(value))
    if "cookie" in name.lower():
        crumbs = value.split(";")[:1] if name.lower() == "set-cookie" else value.split(";")
        values = (crumb.partition("=")[2] for crumb in crumbs)
        return (name, REDACTED), tuple(v for v in values if len(v) >= 16 and looks_random(v))
    words = value.split()
    found = tuple(word for word in words[-1:] if _is_credential(name, word))
    if signer := _AWS_SIGNER.search(value):
        # AWS repeats the key's id, and the whole signed request, when it refuses a signature.
        found = (signer[1], value.rpartition("=")[2])
    if len(words) == 2 and words[0].lower() == "basic":
        with suppress(ValueError):
            found += (b64decode(words[1]).decode().partition(":")[2],)
    return (name, REDACTED), found


def _secret_fields(node: Json, name: str = "", holder: str = "") -> Iterator[tuple[str, str]]:
    """Names and values. A value that is only part of a URL comes with no name."""
    if type(node) is str and node:
        is_header = holder.endswith("headers") and name.lower() not in ("content-type", "accept")
        is_random_header = is_header and _distinctive(node) and looks_random(node)
        if is_random_header or _holds_credential(name, node):
            yield name, node
        yield from (("", found) for found in _clean_url(node)[1])
    for item in as_list(node):
        yield from _secret_fields(item, name, holder)
    for key, value in as_object(node).items():
        if key not in _SCHEMA_KEYS:
            is_secret = name == "domain_secrets" and key == "value"
            yield from _secret_fields(value, "secret" if is_secret else key, name)


@lru_cache(maxsize=16)
def _tool_secrets(head: bytes, tail: bytes) -> tuple[tuple[str, str], ...]:
    """Tokens in the settings of MCP servers and other built-in tools, with their fields' names."""
    if not any(sign in head or sign in tail for sign in _TOOL_SETTINGS):
        return ()
    if envelope := as_object(try_loads(head + tail)):
        batch = [as_object(each).get("params") for each in as_list(envelope.get("requests"))]
        bodies = [as_object(each) for each in (envelope, envelope.get("request"), *batch)]
        own = [{key: body[key] for key in body if key in _OWN_KEYS} for body in bodies]
        found = _secret_fields([own, [body.get("tools") for body in bodies]])
    else:
        # Broken JSON and uploaded batch files have no structure to go by, only names.
        fields = _TEXT_FIELD.findall((head + tail).decode(errors="replace"))
        found = ((key, text) for key, text in fields if _is_secret_name(key) and key != "signature")
    return tuple(pair for pair in found if not PLACEHOLDER.search(pair[1]))


class Scrubber:
    """For one exchange. What it finds in the request, it also removes from the reply."""

    def __init__(self, url: str) -> None:
        self._echoes = Echoes(REDACTED.encode())
        self.secrets = self._echoes.secrets
        self._content_type = ""
        self.failure: Failure | None = None
        """Why the reply was not kept."""
        self.url, found = _clean_url(url)
        self._learn(found)
        host, path = host_and_path(url)
        is_sign_in = bool(_TOKEN_ENDPOINT.search(path)) or host.startswith(_TOKEN_HOSTS)
        self.issues_tokens = is_sign_in and by_path(url) is None

    def _learn(self, found: tuple[str, ...]) -> None:
        for secret in filter(_distinctive, found):
            self._echoes.add(secret)

    def withhold(self, settings: Json) -> None:
        """Learns the credentials in a client's settings, which an error may repeat."""
        self._learn_fields(_secret_fields(settings))

    def _learn_fields(self, fields: Iterable[tuple[str, str]]) -> None:
        words = ((name, word) for name, value in fields for word in value.split()[-1:])
        self._learn(tuple(w for name, w in words if not name or _is_credential(name, w)))

    def headers(self, headers: Headers) -> Headers:
        cleaned = [_clean_header(name, value) for name, value in headers]
        for _, found in cleaned:
            if found:
                self._learn(found)
        pairs = tuple(pair for pair, _ in cleaned)
        self._content_type = header(headers, "content-type")
        if self._echoes.found_in("".join((self.url, *(v for _, v in pairs)))):
            self.url = self.text(self.url)
            return tuple((name, self.text(value)) for name, value in pairs)
        return pairs

    def text(self, text: str) -> str:
        return self._echoes.removed(text.encode(errors="replace")).decode(errors="replace")

    def request(self, data: bytes, pool: BodyPool) -> Body:
        if self.issues_tokens:
            return Body(REDACTED.encode() if data else b"")
        body = pool.split(self._echoes.removed(data))
        if found := _tool_secrets(body.head, body.tail):
            self._learn_fields(found)
            head, tail = body.head, body.tail
            for name, value in found:
                # At its own field, since a short value may be an ordinary word elsewhere.
                field = rb"(%s\s*:\s*)%s" % (re.escape(encode(name)), re.escape(encode(value)))
                head, tail = (
                    re.sub(field, rb"\1" + encode(REDACTED), part) for part in (head, tail)
                )
            body = pool.split(self._echoes.removed(bytes(replace(body, head=head, tail=tail))))
        return body

    def response(self, data: bytes) -> bytes:
        """Call it after `headers` has seen the reply's."""
        if self.issues_tokens:
            return REDACTED.encode() if data else b""
        if not self.secrets:
            return data
        return edited_as_text(data, self._without_echoes)

    def _without_echoes(self, data: bytes) -> bytes:
        if searchable(data) is not None:
            return self._echoes.removed_from_reply(data)
        is_download = is_media(self._content_type) and not is_generation_path(self.url)
        if not is_download or self._echoes.removed_from_reply(data) != data:
            self.failure = _UNSEARCHABLE
            return b""
        return data

    def may_end_in_secret(self, data: bytes) -> bool:
        """Whether more of a reply must arrive before this much can be saved."""
        return self.issues_tokens or self._echoes.may_continue(as_text_stream(data))
