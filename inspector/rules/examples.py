"""A bad and a good example of each rule. The manual shows them, and the tests run them."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct

from inspector.dialects import DIALECTS
from inspector.dialects.detection import host_and_path
from inspector.model.body import BodyPool
from inspector.model.canonical import Request
from inspector.model.exchange import Exchange, Failure
from inspector.model.jsontext import encode, loads
from inspector.model.patterns import lazy_pattern

_CHOICE = lazy_pattern(r"«(.*?)¦(.*?)»")
_GATEWAY = "http://localhost:4000"
_REPEAT = lazy_pattern(r"⟨(.*?)⟩×([\d_]+)")


def _repeated(match: re.Match[str]) -> str:
    text, count = match.groups()
    return "".join(text.replace("#", str(number)) for number in range(int(count)))


class Example(Struct):
    dialect: str
    lines: str
    """`>` opens a request, `<` a reply, `~` an event and `!` a broken connection.

    `=` opens the request that a gateway makes of the one before it.

    `«bad¦good»` marks where the two forms differ. `⟨text⟩×3` repeats, with `#` counting.
    """
    model: str = ""
    url: str = ""
    limits: str = ""
    """The limits file that it needs."""

    def _form(self, good: bool) -> list[str]:
        return _CHOICE.sub(r"\2" if good else r"\1", self.lines.strip()).split("\n")

    def diff(self) -> Iterator[str]:
        labels = {">": "request", "<": "reply  ", "~": "event  ", "!": "failure", "=": "relayed"}
        for bad, good in zip(self._form(False), self._form(True), strict=True):
            signed = {" ": bad} if bad == good else {"-": bad, "+": good}
            for sign, line in signed.items():
                if line:
                    yield f"{sign} {labels[line[0]]}{line[1:]}"

    def exchanges(self, *, good: bool) -> list[Exchange]:
        exchanges: list[Exchange] = []
        pool = BodyPool()
        for line in filter(None, self._form(good)):
            text = _REPEAT.sub(_repeated, line[2:])
            if line[0] == ">":
                exchanges.append(self._request(text, pool))
            elif line[0] == "=":
                exchanges[-1].url, exchanges[-1].duration = (
                    _GATEWAY + host_and_path(exchanges[-1].url)[1],
                    1,
                )
                exchanges.append(self._request(text, pool))
            elif line[0] == "!":
                exchanges[-1].failure = Failure("upstream-closed", text)
            else:
                exchanges[-1].status = 400 if text.startswith('{"error"') else 200
                more = f"data: {text}\n\n" if line[0] == "~" else text
                exchanges[-1].received = exchanges[-1].response + more.encode()
        return exchanges

    def _request(self, text: str, pool: BodyPool) -> Exchange:
        dialect = DIALECTS[self.dialect]
        model = self.model or dialect.default_model
        body, url = dialect.opening_request(Request(model=model), "Hi"), dialect.url(model, False)
        return Exchange(url=self.url or url, request=pool.split(encode(body | loads(text))))


@cache
def examples() -> dict[str, Example]:
    text = (files("inspector.rules") / "examples.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Example])
