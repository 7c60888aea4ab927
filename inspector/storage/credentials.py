"""Takes credentials out of an exchange, before it is saved, shown or exported."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from inspector.dialects import by_path, host_and_path
from inspector.dialects.events import is_stream
from inspector.model.body import Body, BodyPool
from inspector.model.exchange import Headers
from inspector.model.jsontext import Json, as_list, as_object, encode, try_loads
from inspector.model.secrets import PLACEHOLDER, mask, placeholder
from inspector.storage.fragments import Spans, joined_fragments, redact_fragments

REDACTED = placeholder("credential")
_SECRET_NAME = re.compile(
    r"auth(?!or$|ority)|token(?!s)|secret|key|cookie|passw|credential|signature|jwt|bearer|assertion"
    r"|^(sig|code|pwd)$",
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
_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "functionDeclarations",
    "function_declarations",
    "function",
    "tools",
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


def _setting_secrets(node: Json, secret: bool = False) -> Iterator[str]:
    if type(node) is str:
        yield from [node] if secret and node else _clean_url(node)[1]
    for item in as_list(node):
        yield from _setting_secrets(item, secret)
    for key, value in as_object(node).items():
        if key not in _SCHEMA_KEYS and key.lower() not in (
            "type",
            "name",
            "domain",
            "content-type",
            "accept",
        ):
            yield from _setting_secrets(value, secret or key == "headers" or is_secret_name(key))


@lru_cache(maxsize=16)
def _tool_secrets(head: bytes, tail: bytes) -> tuple[str, ...]:
    """Tokens in the settings of MCP servers and other built-in tools."""
    if not any(sign in head or sign in tail for sign in _TOOL_SETTINGS):
        return ()
    envelope = as_object(try_loads(head + tail))
    envelope = as_object(envelope.get("request")) or envelope
    settings = [envelope.get(key) for key in ("tools", "mcp_servers", "data_sources")]
    own = [value for key in ("api_key", "apiKey") if type(value := envelope.get(key)) is str]
    return tuple(s for s in (*own, *_setting_secrets(settings)) if s and not PLACEHOLDER.search(s))


class Scrubber:
    """For one exchange. What it finds in the request, it also removes from the reply."""

    def __init__(self, url: str) -> None:
        self._secrets: list[bytes] = []
        self.url, found = _clean_url(url)
        self._learn(found)
        host, path = host_and_path(url)
        is_turn = by_path(url) is not None
        self._issues_tokens = not is_turn and bool(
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
        if self._issues_tokens:
            return Body(REDACTED.encode() if data else b"")
        body = pool.split(self._replace(data))
        if found := _tool_secrets(body.head, body.tail):
            self._learn(found)
            head, tail = body.head, body.tail
            for secret in found:
                head, tail = (p.replace(encode(secret), encode(REDACTED)) for p in (head, tail))
            whole = bytes(Body(head, body.lead, body.history, body.separator, tail))
            body = pool.split(self._replace(whole))
        return body

    def response(self, data: bytes) -> bytes:
        if self._issues_tokens:
            return REDACTED.encode() if data else b""
        data = self._replace(data)
        if self._secrets and is_stream(data) and self._holds_secret(joined_fragments(data)):
            return redact_fragments(data, self._spans)
        return data

    def may_end_in_secret(self, data: bytes) -> bool:
        """Whether more of a reply must arrive before this much can be saved."""
        if not self._secrets:
            return self._issues_tokens
        spelt = joined_fragments(data)[-len(self._secrets[0]) :]
        endings = (spelt[start:] for start in range(len(spelt)))
        return any(secret.startswith(ending) for ending in endings for secret in self._secrets)

    def _spans(self, text: str) -> Spans:
        pattern = "|".join(map(re.escape, self.secrets))
        return [(found.start(), found.end(), "credential") for found in re.finditer(pattern, text)]
