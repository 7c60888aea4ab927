"""Account data: what says whose traffic this is, without being a credential."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, as_object, dumps, encode, try_loads
from inspector.model.pointer import resolve
from inspector.model.secrets import PLACEHOLDER, placeholder, replace_spans
from inspector.storage.fragments import Spans

ACCOUNT = placeholder("account")
_USER = placeholder("user")
_ACCOUNT_NAME = re.compile(
    r"organi[sz]ation|project|account|workspace|tenant|user(?!-agent|_prompt)|e-?mail|subscription"
    r"|installation|forwarded|-ip$|(^|[_-])(org|team|owner|customer|device|host_?name|alias)"
    r"|remote|repo(?!rt)|^(http-)?referer$",
    re.IGNORECASE,
)
_OWN_FIELDS = ("user", "safety_identifier", "project", "user_id")
_METADATA_FIELDS = ("/metadata", "/client_metadata", "/labels", "/request/labels")
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_MEMBER = re.compile(rf'"([\w.-]{{1,64}})"\s*:\s*({_STRING})')
_UUID = r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
_EMAIL = r"(?<![\w.+\\-])[\w.+-]{1,64}(?:@|%40)[\w-]+(?:\.[\w-]+)+"
_ANYWHERE = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"(org[-_](?=[a-z]*[A-Z\d])[A-Za-z\d]{20,})",
        r"(proj_(?=[a-z]*[A-Z\d])[A-Za-z\d]{20,})",
        r"(wrkspc_[A-Za-z\d]{20,})",
        r"projects/([\w.:-]{4,})(?=/locations/)",
        r"arn(?::|%3A)aws[\w-]*(?::|%3A)[\w-]+(?::|%3A)[\w-]*(?::|%3A)(\d{12})",
        r"ft:[\w.-]+:([\w.-]+(?=:[\w.-]*:\w{8}))",
    )
]
_AROUND_TRAFFIC = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"\b(?:projects|accounts|subscriptions|resourceGroups|organi[sz]ations|orgs|workspaces"
        r"|users?|teams?|tenants)/(?!fireworks/)([\w.@%~-]*\w)",
        rf"/([\da-f]{{32}}(?:/[\w-]+(?=/[\w-]+/))?|{_UUID})(?![\w-])",
        r"(?i)\b(?:organi[sz]ation|org|project|account|team|workspace|subscription|tenant|user"
        r"|consumer)(?:[ _]?(?:id|number|name|uuid))?(?:[ :=(]|\\*[\"'`]){1,8}"
        r"((?=[\w.-]*\d)[\w.-]{5,}\w|(?<=[\"'`=])[a-z\d]+(?:[_-][a-z\d]+)+)",
        r"(user[-_](?=[a-z]*[A-Z\d])[A-Za-z\d]{20,})",
        f"({_EMAIL})",
    )
]
"""For URLs, headers and errors. In a prompt or in code, these would mostly be something else."""
_IN_METADATA = re.compile(
    rf"(?:https?|ssh|git)://[^\s\"'\\]+|[\w.-]{{1,64}}@[\w.-]+:[^\s\"'\\]+|{_EMAIL}"
)
_AZURE_RESOURCE = re.compile(
    r"(?<![\w-])[\w-]{1,64}(?=\.(?:openai|cognitiveservices|services\.ai)\.azure\.com)"
)
_NAME = r"(?:[\w@+-]|\\+u[\da-fA-F]{4})+(?:\.(?!(?:html?|[jt]sx?|py|php|json|css|md)\b)[\w@+-]+)*+"
_HOMES = [
    re.compile(shape)
    for shape in (
        r"(?:(?<![\w.~@})*])|(?<=\\[nrt])|(?<=\[\d\dm)|(?<=\[\dm)|(?<= -[A-Z]))"
        rf"(?:/var|/export|/usr|/mnt/\w|/[cC])?\\{{0,7}}/(?:home|Users)\\{{0,7}}/({_NAME})(?!\.\w)",
        rf"[A-Za-z]:\\+Users\\+({_NAME}(?:(?: \w+){{1,2}}(?=\\+[A-Z.]))?)",
        r"%2F(?:home|Users)%2F([\w.-]+)",
        # Claude Code names a project's folder after its path.
        r"(?<![\w-])-(?:home|Users)-(\w+)(?=-)",
    )
]
_NOBODYS = ("Shared", "Public", "Default", "linuxbrew")
_DISTINCTIVE = re.compile(r"(?=.*[\d@])[\w.@-]{12,}")
"""An id that is no ordinary word, and so is removed from prompts and results too."""
_NOT_A_WORD = re.compile(r"(?=.*[\d@_-])[\w.@-]{6,}")


@lru_cache(maxsize=1024)
def is_account_name(name: str) -> bool:
    return _ACCOUNT_NAME.search(name) is not None


def restore_home(data: bytes, name: str | None) -> bytes:
    """For replay, so that a recorded call's path leads into the present user's home."""
    return data.replace(_USER.encode(), encode(name or Path.home().name)[1:-1])


def blanked(node: Json) -> Json:
    """An account look-up, with its shape and none of its values."""
    if type(node) is dict:
        return {key: blanked(item) for key, item in node.items()}
    if type(node) is list:
        return [blanked(item) for item in node]
    if type(node) is str:
        return node if PLACEHOLDER.fullmatch(node) or not node else ACCOUNT
    return 0 if type(node) in (int, float) and abs(node) > 999 else node


def _found(shapes: Iterable[re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    return (found for shape in shapes for found in shape.finditer(text))


def _without_account_data(name: str, value: str) -> str:
    """A client's own notes. They may be JSON in turn, and say which agent started which."""
    if type(inner := try_loads(value) if value.startswith("{") else None) is dict:
        return dumps(_metadata(inner)) if _metadata(inner) != inner else value
    if is_account_name(name) and value:
        return value if PLACEHOLDER.fullmatch(value) else ACCOUNT
    return _IN_METADATA.sub(ACCOUNT, value)


def _metadata(node: Json, name: str = "") -> Json:
    if type(node) is dict:
        owned = is_account_name(name) and "workspace" not in name
        return {key: _metadata(item, name if owned else key) for key, item in node.items()}
    if type(node) is list:
        return [_metadata(item, name) for item in node]
    return _without_account_data(name, node) if type(node) is str else node


class Accounts:
    """Learns ids where they are named as such, and finds them wherever else they stand."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._distinctive: set[str] = set()
        self._fields: dict[tuple[str, str], str] = {}
        """The replacement for a request's field, by name and value. Replies repeat them."""
        self._seen: set[object] = set()
        self.home_name: str | None = None
        """The first that was found in a path."""

    def learn(self, exchange: Exchange) -> None:
        headers, body = (*exchange.request_headers, *exchange.response_headers), exchange.request
        ids = [value for name, value in headers if is_account_name(name)]
        if exchange.url not in self._seen:
            ids += (found[1] for found in _AROUND_TRAFFIC[0].finditer(exchange.url))
        self._ids.update(filter(_NOT_A_WORD.fullmatch, ids))
        self._distinctive.update(filter(_DISTINCTIVE.fullmatch, ids))
        if (body.head, body.tail) not in self._seen:
            self._learn_fields(try_loads(body.head + body.tail))
        self._seen |= {exchange.url, (body.head, body.tail)}

    def _learn_fields(self, envelope: Json) -> None:
        fields = [(name, as_object(envelope).get(name)) for name in _OWN_FIELDS]
        for at in _METADATA_FIELDS:
            fields += as_object(resolve(envelope, at)).items()
        for name, value in fields:
            if type(value) is dict:
                fields += value.items()
            elif type(value) is str and (clean := _without_account_data(name, value)) != value:
                self._fields[name, value] = dumps(clean)
                self._ids.update(filter(_NOT_A_WORD.fullmatch, [value]))

    def in_content(self, text: str) -> Spans:
        """What is removed from any text, prompts and results included."""
        spans = [(*found.span(1), ACCOUNT) for found in _found(_ANYWHERE, text)]
        spans += self._known(self._distinctive, text)
        for found in _found(_HOMES, text) if "home" in text or "Users" in text else ():
            if found[1] not in _NOBODYS:
                self.home_name = self.home_name or found[1]
                spans.append((*found.span(1), _USER))
        return spans

    def without_fields(self, text: str) -> str:
        """JSON without the account data in the request's own fields."""
        names = {name for name, _ in self._fields if f'"{name}"' in text}

        def cleaned(member: re.Match[str]) -> str:
            new = (
                self._fields.get((member[1], try_loads(member[2]))) if member[1] in names else None
            )
            return member[0] if new is None else member[0].removesuffix(member[2]) + new

        return _MEMBER.sub(cleaned, text) if names else text

    def around_traffic(self, text: str) -> str:
        """A URL, a header or an error, without account data."""
        spans = [(*found.span(1), ACCOUNT) for found in _found(_AROUND_TRAFFIC, text)]
        text = replace_spans(text, spans + self._known(self._ids, text))
        # A placeholder's brackets would make the host unreadable.
        return _AZURE_RESOURCE.sub("redacted-account", text)

    def header(self, name: str, value: str) -> str:
        if "metadata" in name.lower() or is_account_name(name):
            value = _without_account_data(name, value)
        return self.around_traffic(value)

    @staticmethod
    def _known(ids: set[str], text: str) -> Spans:
        return [
            (*found.span(), ACCOUNT)
            for each in filter(text.__contains__, ids)
            for found in re.finditer(re.escape(each), text)
        ]
