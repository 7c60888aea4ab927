"""Account data: what says whose traffic this is, without being a credential."""

import re
from collections.abc import Iterable
from functools import lru_cache

from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, as_list, as_object, dumps, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.privacy.homes import USER, home_names
from inspector.privacy.secrets import PLACEHOLDER, Spans, placeholder, replace_spans
from inspector.privacy.signs import Signs

ACCOUNT = placeholder("account")
_ACCOUNT_NAME = lazy_pattern(
    r"organi[sz]ation|project|account|workspace|tenant|user(?!-agent|_prompt|_location)|e-?mail"
    r"|subscription|installation|forwarded|-ip$|-address$|principal|bill-to|safety_identifier"
    r"|(^|[_-])(org|team|owne[rd]|customer|device|host_?name|key-alias)|remote|repo(?!rt)"
    r"|^(http-)?referer$",
    re.IGNORECASE,
)
_MEASURE_NAME = lazy_pattern(r"limit|remaining|reset|count$|tokens|spend|budget", re.IGNORECASE)
_NOTES_NAME = lazy_pattern(r"(?<!usage)(?<!usage_)metadata$|^(labels|tags|prompt_cache_key)$", re.I)
"""Fields in which a client notes what it likes."""
_FAILURE_NAMES = ("error", "errors", "detail")
_WRAPPERS = ("request", "response", "interaction", "choices")
_UUID = r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
_EMAIL = r"(?<![\w.+\\-])[\w.+-]{1,64}(?:@|%40)[\w-]+(?:\.[\w-]+)+"
_NUMBERED_ID = r"(?=[\w.-]{0,40}\d)[\w.-]{5,}\w"
_OWNER = (
    r"(?i:\b(?:organi[sz]ation|org|project|account|team|workspace|subscription|tenant|user"
    r"|consumer)(?:[ _]?(?:id|number|name|uuid)|'s)?)"
)
_ID_SHAPES = {
    "org": r"(org[-_](?=[a-z]*[A-Z\d])[A-Za-z\d]{20,})",
    "proj_": r"(proj_(?=[a-z]*[A-Z\d])[A-Za-z\d]{20,})",
    "wrkspc_": r"(wrkspc_[A-Za-z\d]{20,})",
    "projects/": r"projects/([\w.:-]{4,})(?=/locations/)",
    "aws": r"arn(?::|%3A)aws[\w-]*(?::|%3A)[\w-]+(?::|%3A)[\w-]*(?::|%3A)(\d{12})",
    "ft:": r"ft:[\w.-]+:([\w.-]+(?=:[\w.-]*:\w{8}))",
}
"""By a text that each must have."""
_ID_SIGNS = Signs(_ID_SHAPES)
_ANYWHERE = {sign: lazy_pattern(shape, re.ASCII) for sign, shape in _ID_SHAPES.items()}
_IN_PATH = lazy_pattern(
    r"\b(?:projects|accounts|subscriptions|resourceGroups|organi[sz]ations|orgs|workspaces|users?"
    r"|teams?|tenants|assumed-role/[\w.-]+)/(?!fireworks/)([\w.@%~-]*\w)"
)
_AROUND_TRAFFIC = [
    _IN_PATH,
    lazy_pattern(rf"/([\da-f]{{32}}(?:/[\w-]+(?=/[\w-]+/))?|{_UUID})(?![\w-])"),
    lazy_pattern(rf"""{_OWNER}(?:\\*["']?[:=])?[ (]{{0,2}}\\*["'`]?({_NUMBERED_ID})"""),
    lazy_pattern(rf"""{_OWNER}(?::? ["'`]|=["']?)([\w.-]*\w)"""),
    lazy_pattern(r"\b[Pp]roject ([a-z\d]+(?:-[a-z\d]+)+)"),
    lazy_pattern(r"\b(org-[A-Za-z\d]{6,})(?![\w-])"),
    lazy_pattern(r"(user[-_](?=[a-z]*[A-Z\d])[A-Za-z\d]{20,})"),
    lazy_pattern(f"({_EMAIL})"),
]
"""For URLs, headers and errors. In a prompt or in code, these would mostly be something else."""
_IN_NOTES = lazy_pattern(
    rf"(?:https?|ssh|git)://[^\s\"'\\]+|(?<![\w.-])[\w.-]{{1,64}}@[\w.-]+:[^\s\"'\\]+|{_EMAIL}"
)
_OWN_HOST = lazy_pattern(
    r"(?<![\w-])[\w-]{1,64}(?=\.(?:(?:openai|cognitiveservices|services\.ai)\.azure\.com"
    r"|azure-api\.net|cloud\.databricks\.com|\d+\.azuredatabricks\.net|snowflakecomputing\.com"
    r"|modal\.run))"
)
_DISTINCTIVE = lazy_pattern(r"(?=.*[\d@])(?=.*[A-Za-z])[\w.@-]{12,}")
"""An id that is no ordinary word or number, and so is removed from prompts and results too."""
_NOT_A_WORD = lazy_pattern(r"(?=.*[\d@_-])[\w.@-]{6,}")


@lru_cache(maxsize=1024)
def is_account_name(name: str) -> bool:
    return _ACCOUNT_NAME.search(name) is not None and not _MEASURE_NAME.search(name)


def _found(shapes: Iterable[re.Pattern[str]], text: str) -> Spans:
    return [(*found.span(1), ACCOUNT) for shape in shapes for found in shape.finditer(text)]


def _known(ids: set[str], text: str) -> Spans:
    return [
        (*found.span(), ACCOUNT)
        for each in filter(text.__contains__, ids)
        for found in re.finditer(re.escape(each), text)
    ]


class Accounts:
    """Learns ids where they are named as such, and finds them wherever else they stand."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._distinctive: set[str] = set()
        self._urls: set[str] = set()

    def learn(self, exchange: Exchange) -> None:
        headers = (*exchange.request_headers, *exchange.response_headers)
        ids = [value for name, value in headers if is_account_name(name)]
        if exchange.url not in self._urls:
            self._urls.add(exchange.url)
            ids += _IN_PATH.findall(exchange.url)
        self._ids.update(filter(_NOT_A_WORD.fullmatch, ids))
        self._distinctive.update(filter(_DISTINCTIVE.fullmatch, ids))

    def in_content(self, text: str) -> Spans:
        """What is removed from any text, prompts and results included."""
        spans = _found([_ANYWHERE[sign] for sign in sorted(_ID_SIGNS.present(text))], text)
        spans += ((*home.span("name"), USER) for home in home_names(text))
        return spans + _known(self._distinctive, text)

    def around_traffic(self, text: str) -> str:
        """A URL, a header or an error, without account data."""
        text = replace_spans(text, _found(_AROUND_TRAFFIC, text) + _known(self._ids, text))
        # A placeholder's brackets would make the host unreadable.
        return _OWN_HOST.sub("redacted-account", text)

    def field(self, node: Json, name: str = "", in_notes: bool = False) -> Json:
        """A header, an error or a client's notes. The rest stays: it links agents to subagents."""
        in_notes = in_notes or _NOTES_NAME.search(name) is not None
        if type(node) is list:
            return [self.field(item, name, in_notes) for item in node]
        if type(node) is dict:
            owns_all = is_account_name(name) and "workspace" not in name
            return {
                self.around_traffic(key): self.field(item, name if owns_all else key, in_notes)
                for key, item in node.items()
            }
        if type(node) is not str:
            return 0 if type(node) is int and is_account_name(name) else node
        if node.startswith("{") and type(inner := try_loads(node)) is dict:
            cleaned = self.field(inner, "", in_notes)
            return node if cleaned == inner else dumps(cleaned)
        if is_account_name(name) and node and not PLACEHOLDER.fullmatch(node):
            self._ids.update(filter(_NOT_A_WORD.fullmatch, [node]))
            return ACCOUNT
        return self.around_traffic(_IN_NOTES.sub(ACCOUNT, node) if in_notes else node)

    def envelope(self, node: Json) -> Json:
        """A request, a reply or an event, without the account data in its own fields."""
        if type(node) is list:
            return [self.envelope(item) for item in node]
        fields = as_object(node)
        if "error" in (fields.get("type"), fields.get("object")) or fields.keys() == {"message"}:
            return self.field(node)
        cleaned = {}
        for name, item in fields.items():
            if name in _WRAPPERS and (as_object(item) or as_list(item)):
                cleaned[name] = self.envelope(item)
            elif is_account_name(name) or name in _FAILURE_NAMES or _NOTES_NAME.search(name):
                cleaned[name] = self.field(item, name)
        return fields | cleaned if fields else node

    def blanked(self, node: Json) -> Json:
        """An account look-up, with its shape and none of its values."""
        if type(node) is dict:
            return {self.around_traffic(key): self.blanked(item) for key, item in node.items()}
        if type(node) is list:
            return [self.blanked(item) for item in node]
        if type(node) is str:
            return node if PLACEHOLDER.fullmatch(node) or not node else ACCOUNT
        return 0 if type(node) in (int, float) and abs(node) > 999 else node
