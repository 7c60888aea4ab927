"""Takes credentials out of an exchange, before it is saved, shown or exported."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from urllib.parse import unquote

from msgspec.structs import replace

from inspector.dialects import by_path, host_and_path
from inspector.dialects.events import is_stream
from inspector.model.body import Body, BodyPool
from inspector.model.exchange import Headers
from inspector.model.jsontext import Json, as_list, as_object, encode, try_loads
from inspector.model.secrets import PLACEHOLDER, mask, placeholder
from inspector.storage.fragments import Spans, joined_fragments, redact_fragments

REDACTED = placeholder("credential")
_SECRET_NAME = re.compile(
    r"auth(?!or$|ority)|token(?!s)|secret|cookie|passw|credential|signature|jwt|bearer|assertion"
    r"|(?:\b|_|api|access|app|license|master|private|sub\w*)keys?(?:\b|_)"
    r"|(?-i:[a-z]Key)|^(sig|code|pwd)$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(
    r"ratelimit|idempotency|www-authenticate|sec-websocket-key|page_?token", re.IGNORECASE
)
_QUERY_FIELD = re.compile(r"(?<=[?&#;])([^=&#?;]+)=([^&#\s]+)")
_USER_INFO = re.compile(r"(?<=://)([^/?#\s]+)@")
_SUBPROTOCOL_KEY = re.compile(r"(?<=api-key\.)([^\s,]+)")
_TOKEN_ENDPOINT = re.compile(
    r"/(oauth\w*|token|tokeninfo|login|api[_-]?keys?|\w*_api_key|client_secrets|auth_?tokens|credentials?"
    r"|vaults?|realtime/\w*sessions)(/|$)|:(generate\w+Token|sign\w+)$",
    re.IGNORECASE,
)
_TOKEN_HOSTS = ("sts.", "oauth2.", "login.", "auth.", "accounts.", "iamcredentials.")
_TOOL_SETTINGS = (b"mcp", b"domain_secrets", b"uthConfig", b"auth_config", b"api_key", b"apiKey")
_OWN_KEYS = ("mcp_servers", "data_sources", "api_key", "apiKey")
_TEXT_FIELD = re.compile(r'(?<!\\)"([\w-]{1,64})"\s*:\s*"([^"\\]+)"')
_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "functionDeclarations",
    "function_declarations",
    "function",
    "tools",
    "input_examples",
    "output_schema",
    "filters",
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _distinctive(secret: str) -> bool:
    """Stand-in keys such as `ollama` are ordinary words, which must stay in bodies."""
    long_enough = len(secret) >= 16 or (len(secret) >= 8 and any(map(str.isdigit, secret)))
    return long_enough and not PLACEHOLDER.search(secret)


@lru_cache(maxsize=1024)
def _clean_url(url: str) -> tuple[str, tuple[str, ...]]:
    found = [unquote(info).rpartition(":")[2] for info in _USER_INFO.findall(url)]
    found += (
        unquote(value) for name, value in _QUERY_FIELD.findall(url) if is_secret_name(unquote(name))
    )
    url = _QUERY_FIELD.sub(
        lambda m: f"{m[1]}={REDACTED}" if is_secret_name(unquote(m[1])) else m[0], url
    )
    return mask(_USER_INFO.sub("", url)), tuple(found)


@lru_cache(maxsize=4096)
def _clean_header(name: str, value: str) -> tuple[tuple[str, str], tuple[str, ...]]:
    if not is_secret_name(name):
        text, found = _clean_url(_SUBPROTOCOL_KEY.sub(REDACTED, value))
        return (name, text), (*found, *_SUBPROTOCOL_KEY.findall(value))
    if "cookie" in name.lower():
        crumbs = value.split(";")[: 1 if name.lower() == "set-cookie" else None]
        return (name, REDACTED), tuple(v for c in crumbs if len(v := c.partition("=")[2]) >= 16)
    return (name, REDACTED), tuple(value.split()[-1:])


def _secret_fields(
    node: Json, name: str = "", in_headers: bool = False
) -> Iterator[tuple[str, str]]:
    """Names and values. A value that is only part of a URL comes with no name."""
    if type(node) is str:
        if node and (
            is_secret_name(name)
            or (
                in_headers
                and _distinctive(node)
                and " " not in node
                and name.lower() not in ("content-type", "accept")
            )
        ):
            yield name, node
        yield from (("", found) for found in _clean_url(node)[1])
    for item in as_list(node):
        yield from _secret_fields(item, name, in_headers)
    for key, value in as_object(node).items():
        if key not in _SCHEMA_KEYS:
            yield from _secret_fields(
                value,
                "secret" if name == "domain_secrets" and key == "value" else key,
                name == "headers",
            )


@lru_cache(maxsize=16)
def _tool_secrets(head: bytes, tail: bytes) -> tuple[tuple[str, str], ...]:
    """Tokens in the settings of MCP servers and other built-in tools, with their fields' names."""
    if not any(sign in head or sign in tail for sign in _TOOL_SETTINGS):
        return ()
    if envelope := as_object(try_loads(head + tail)):
        batch = (
            as_object(as_object(each).get("params")) for each in as_list(envelope.get("requests"))
        )
        bodies = (envelope, as_object(envelope.get("request")), *batch)
        found = _secret_fields(
            [{k: v for k, v in body.items() if k in _OWN_KEYS} for body in bodies]
        )
        found = chain(found, _secret_fields([body.get("tools") for body in bodies]))
    else:
        # Broken JSON and uploaded batch files have no structure to go by, only names.
        fields = _TEXT_FIELD.findall((head + tail).decode(errors="replace"))
        found = (
            (name, value) for name, value in fields if is_secret_name(name) and name != "signature"
        )
    return tuple(pair for pair in found if not PLACEHOLDER.search(pair[1]))


class Scrubber:
    """For one exchange. What it finds in the request, it also removes from the reply."""

    def __init__(self, url: str) -> None:
        self._secrets: list[bytes] = []
        self.url, found = _clean_url(url)
        self._learn(found)
        host, path = host_and_path(url)
        is_turn = by_path(url) is not None
        self.issues_tokens = not is_turn and bool(
            _TOKEN_ENDPOINT.search(path) or host.startswith(_TOKEN_HOSTS)
        )

    def _learn(self, found: tuple[str, ...]) -> None:
        for secret in filter(_distinctive, found):
            plain = secret.encode(errors="replace")
            spellings = {plain, encode(secret)[1:-1], plain.replace(b"/", b"\\/")}
            self._secrets += spellings - set(self._secrets)
        self._secrets.sort(key=len, reverse=True)

    def headers(self, headers: Headers) -> Headers:
        cleaned = [_clean_header(name, value) for name, value in headers]
        for _, found in cleaned:
            if found:
                self._learn(found)
        pairs = tuple(pair for pair, _ in cleaned)
        if self._holds_secret("".join((self.url, *(v for _, v in pairs))).encode(errors="replace")):
            self.url = self.text(self.url)
            return tuple((name, self.text(value)) for name, value in pairs)
        return pairs

    @property
    def secrets(self) -> list[str]:
        return [secret.decode(errors="replace") for secret in self._secrets]

    def _holds_secret(self, data: bytes) -> bool:
        return any(secret in data for secret in self._secrets)

    def _replace(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, REDACTED.encode())
        return data

    def text(self, text: str) -> str:
        return self._replace(text.encode(errors="replace")).decode(errors="replace")

    def request(self, data: bytes, pool: BodyPool) -> Body:
        if self.issues_tokens:
            return Body(REDACTED.encode() if data else b"")
        body = pool.split(self._replace(data))
        if found := _tool_secrets(body.head, body.tail):
            self._learn(tuple(word for _, value in found for word in value.split()[-1:]))
            head, tail = body.head, body.tail
            for name, value in found:
                # At its own field, since a short value may be an ordinary word elsewhere.
                field = re.compile(
                    rb"(%s\s*:\s*)%s" % (re.escape(encode(name)), re.escape(encode(value)))
                )
                head, tail = (field.sub(rb"\1" + encode(REDACTED), part) for part in (head, tail))
            body = pool.split(self._replace(bytes(replace(body, head=head, tail=tail))))
        return body

    def response(self, data: bytes) -> bytes:
        if self.issues_tokens:
            return REDACTED.encode() if data else b""
        data = self._replace(data)
        if self._secrets and is_stream(data) and self._holds_secret(joined_fragments(data)):
            return redact_fragments(data, self._spans)
        return data

    def may_end_in_secret(self, data: bytes) -> bool:
        """Whether more of a reply must arrive before this much can be saved."""
        if not self._secrets:
            return self.issues_tokens
        spelt = joined_fragments(data)[-len(self._secrets[0]) :]
        endings = (spelt[start:] for start in range(len(spelt)))
        return any(secret.startswith(ending) for ending in endings for secret in self._secrets)

    def _spans(self, text: str) -> Spans:
        pattern = "|".join(map(re.escape, self.secrets))
        return [(found.start(), found.end(), REDACTED) for found in re.finditer(pattern, text)]
