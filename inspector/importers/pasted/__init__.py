"""Text that people paste: a curl command, a printed value, a debug log, a bug report.

It is searched from start to end for requests, replies and errors, which are then paired up.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from inspector.dialects.detection import by_path, by_reply, by_request
from inspector.dialects.errors import error_words
from inspector.dialects.histories import HISTORY_FIELD, may_be_held
from inspector.importers.base import Import, body_of, headers_of
from inspector.importers.pasted import curl, errors
from inspector.importers.pasted.literals import literal_at
from inspector.importers.pasted.requests import Printed, clients_own, is_history, plain, request_in
from inspector.importers.rebuilding import path_for
from inspector.model.canonical import Result
from inspector.model.errors import InspectorError, NoTrafficError
from inspector.model.exchange import Exchange, Headers
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text, dumps, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.model.provenance import Citation
from inspector.providers.failures import cause_of

_NOISE = lazy_pattern(
    r"\x1b\[[\d;]*m|\r(?=\n)|^(?:[\w.-]{1,60} +\| |> ?)?(?:[\d-]{10}T[\d:.]{8,20}Z )?", re.MULTILINE
)
"""Colours, and what Compose, a quotation or a CI runner puts before each line."""
_HISTORY_FIELD = lazy_pattern(HISTORY_FIELD)
_TRACEBACK_SOURCE = lazy_pattern(r'(?<=\n)(  File "[^\n]*\n)    [^\n]*')
_START = lazy_pattern(
    r"""(?P<curl>\bcurl(?:\.exe)? (?=[ \\^"'$-]|https?:|localhost))"""
    r"|\{|\[(?=\s*+(?:[{\[.…/#]|[\w.]++ ?[({]))"
    r"|(?<![\w.])[\w.]++\((?=\s*\w+=)|\bb'(?=\{)|\"(?=\{\\\")|(?P<line_end>\n|\Z)"
)
_LOGGED_REQUEST = lazy_pattern(r'POST (https?://[^\s"]+)(?: "(?:HTTP/[\d.]+ )?(\d{3}))?')
_URL_KEYS = ("url", "uri", "urlPath", "path", "endpoint")
_STATUS_KEYS = ("statusCode", "status_code", "status", "code")
_REPLY_KEYS = ("response", "responseBody", "response_body")
_MOST_WRAPPINGS = 8
_LONGEST_LINE = 4_000
_NOT_UNDERSTOOD = "it has a request in a form that is not understood; give its body as JSON"
_HOW_TO_CAPTURE = "To see the place, record the request: inspector record -- YOUR COMMAND"


@dataclass
class _Turn:
    request: Printed
    line: int
    url: str = ""
    headers: Headers = ()
    exact: bytes = b""
    """The body as it was sent, where the text has that."""
    status: int = 0
    reply: Json = None
    client: Json = None
    """The settings with which the text has last made a client."""


class Paste:
    """Takes text or values in order. An error belongs to the request before it, else the first."""

    def __init__(self, sink: Import) -> None:
        self._sink = sink
        self.turns: list[_Turn] = []
        self._early: errors.Stated | None = None
        self._refusals: list[tuple[int, str]] = []
        self._line = 0
        self._lone: list[Json] = []
        """Messages that stand one after another, with no list around them."""
        self._client: Object = {}

    def read_text(self, text: str, is_document: Callable[[Json], bool]) -> list[Json]:
        """Gives back the values that are whole files of another format."""
        self._line = 1
        return self._scan(text, is_document, 0)

    def _scan(self, text: str, is_document: Callable[[Json], bool], depth: int) -> list[Json]:
        """`depth` is the number of strings around the text."""
        documents = []
        text = _TRACEBACK_SOURCE.sub(r"\1", _NOISE.sub("", text)).replace("\xa0", " ")
        position = counted = 0
        prose: list[str] = []
        while position <= len(text) and (found := _START.search(text, position)):
            start = found.start()
            self._line += 0 if depth else text.count("\n", counted, start)
            counted = start
            prose.append(text[position:start])
            if found["line_end"] is not None:
                self._read_line("".join(prose))
                position, prose = start + 1, []
            elif found["curl"]:
                position = self._read_curl(text, start)
            else:
                value, position, is_whole = literal_at(text, start)
                status = errors.status_in("".join(prose[-4:])[-_LONGEST_LINE:])
                if is_document(value):
                    documents.append(plain(value))
                    if not is_whole:
                        self._sink.problems.append(
                            "a file that is pasted in it is cut off or damaged"
                        )
                elif not (
                    self._take(value, status=status, written=text[start:position])
                    or self._read_strings(value, depth)
                ):
                    self._client = clients_own(value) or self._client
                    prose.append(text[start:position])
        return documents

    def take(self, value: Json) -> bool:
        """Whether the value is or holds a request, a reply or an error."""
        return self._take(value) or self._read_strings(value, 0)

    def _read_strings(self, value: Json, depth: int) -> bool:
        """A structured log has the line that a program printed as one of its strings."""
        members = as_object(value).values() or [value]
        texts = [each for each in members if _HISTORY_FIELD.search(as_text(each))]
        for text in texts if depth < _MOST_WRAPPINGS else ():
            self._scan(text, lambda _: False, depth + 1)
        return bool(texts)

    def _read_line(self, line: str) -> None:
        has_request = _HISTORY_FIELD.search(line) and "role" in line
        line, last = line[:_LONGEST_LINE].strip(), self.turns[-1] if self.turns else None
        if logged := _LOGGED_REQUEST.search(line):
            if last and not last.status and by_path(logged[1]):
                last.url, last.status = logged[1], int(logged[2] or 0)
        elif errors.states_an_error(line):
            self._answer(*errors.stated(line))
        elif has_request:
            self._refusals.append((self._line, _NOT_UNDERSTOOD))

    def _read_curl(self, text: str, start: int) -> int:
        command = curl.command_at(text, start)
        value, end = try_loads(command.body), command.end
        opening = text.find("{", command.body_at, command.body_at + 20) if command.body_at else -1
        if value is None and opening >= 0:
            # LiteLLM logs a Python dict here, and people leave an apostrophe unescaped.
            value, end, _ = literal_at(text, opening)
        if self._take(value, command.url, written=command.body) and self.turns:
            self.turns[-1].headers = command.headers
        elif command.body.startswith(("@", "$")):
            origin = "file" if command.body[0] == "@" else "variable"
            why = f"its curl command takes the body from a {origin}; give that {origin}"
            self._refusals.append((self._line, why))
        elif command.body and by_path(command.url):
            self._refusals.append((self._line, _NOT_UNDERSTOOD))
        return end

    def _take(
        self, value: Json, url: str = "", status: int = 0, written: str = "", depth: int = 0
    ) -> bool:
        if type(value) is str and value.lstrip().startswith(("{", "[")):
            value, written = try_loads(value), value
        if depth > _MOST_WRAPPINGS or type(value) not in (dict, list):
            return False
        try:
            if request := request_in(value, url):
                self._add(request, url, written)
                return True
        except ValueError as problem:
            self._refusals.append((self._line, str(problem)))
            return True
        fields = as_object(value)
        if fields and _is_whole_reply(reply := plain(fields)):
            self._answer(status or 200, reply)
            return True
        if depth == 0 and is_history([value]):
            self._lone.append(value)
            return True
        return self._take_members(value, url, status, depth + 1)

    def _take_members(self, value: Json, url: str, status: int, depth: int) -> bool:
        fields, count = as_object(value), len(self.turns)
        url = next((as_text(fields[k]) for k in _URL_KEYS if by_path(as_text(fields.get(k)))), url)
        codes = (fields.get(key) for key in _STATUS_KEYS)
        status = next((code for code in codes if type(code) is int and 200 <= code < 600), status)
        # The request first, since the reply and the error belong to it.
        members = [fields[key] for key in sorted(fields, key=(*_REPLY_KEYS, "error").__contains__)]
        is_error = (
            "error" in fields or "detail" in fields or (status >= 400 and "message" in fields)
        )
        held = [self._take(each, url, status, depth=depth) for each in members or as_list(value)]
        body = errors.error_body(value) if is_error else None
        if body and (status >= 400 or type(fields.get("error")) is dict or _is_known(body)):
            self._answer(status, body, is_outer=len(self.turns) == count)
            return True
        if len(self.turns) > count and not (turn := self.turns[-1]).reply:
            turn.headers = turn.headers or headers_of(plain(as_object(fields.get("headers"))))
            if status or any(fields.get(key) for key in _REPLY_KEYS):
                self._refusals.append((self._line, "a reply is in a form that is not understood"))
        return any(held)

    def _add(self, request: Printed, url: str, written: str) -> None:
        is_exact = by_request(as_object(try_loads(written))) and not request.rebuilt.lacks
        exact = body_of(written) if is_exact else b""
        turn = _Turn(request, self._line, url, exact=exact, client=self._client)
        last = self.turns[-1] if self.turns else None
        # A log may print one request several times on its way out.
        is_open = last and not (last.status or last.reply or (last.exact and turn.exact))
        if last and is_open and _history(last) == _history(turn):
            if len(request.rebuilt.lacks) <= len(last.request.rebuilt.lacks):
                self.turns[-1] = turn
        else:
            self.turns.append(turn)

    def _answer(self, status: int, body: Object, *, is_outer: bool = False) -> None:
        """The first account of an outcome stands, unless a later one has the whole of it."""
        if not self.turns:
            if body.get("error") and (is_outer or not self._early):
                self._early = errors.Stated(status or (self._early[0] if self._early else 0), body)
            return
        turn = self.turns[-1]
        is_same = is_outer and error_words(turn.reply) == error_words(body)
        if turn.reply is None or is_same:
            is_contradicted = turn.status == 200 and status >= 400
            turn.status, turn.reply = status if is_contradicted else turn.status or status, body

    def exchanges(self) -> Iterator[Exchange]:
        """Raises InspectorError if the text has something of a request that cannot be read."""
        self._take_lone()
        if not self.turns and self._refusals:
            raise InspectorError(f"{self._refusals[0][1]}. {self._advice()}".strip())
        if not self.turns and self._early:
            kind = InspectorError if _is_known(self._early.body) else NoTrafficError
            raise kind(f"it holds an error, but no request. {self._advice()}")
        for line, why in self._refusals:
            self._complain(line, why)
        unanswered = next((turn for turn in self.turns if turn.reply is None), None)
        if self._early and unanswered:
            unanswered.status, unanswered.reply = self._early
        for turn in self.turns:
            yield self._exchange(turn)

    def _complain(self, line: int, why: str) -> None:
        self._sink.problems.append(f"line {line}: {why}" if line else why)

    def _take_lone(self) -> None:
        """Beside requests, they count only as a conversation of its own, from its start."""
        self._line = 0
        if len(self._lone) > 1:
            known = {dumps(item) for turn in self.turns for item in as_list(_history(turn))}
            is_new = any(dumps(plain(each)) not in known for each in self._lone[:-1])
            has_start = as_object(self._lone[0]).get("role") in ("system", "user")
            if not self.turns or (is_new and has_start):
                self._take(self._lone)
        elif self._lone and not self.turns:
            self._refusals.append((0, "it holds one message, and not the history around it"))

    def _advice(self) -> str:
        words = error_words(self._early.body) if self._early else ""
        if rule := errors.rule_for(words):
            meaning = rule.meaning.partition(". ")[0].rstrip(".")
            return f"The error fits the rule {rule.id}. {meaning}. {rule.fix} {_HOW_TO_CAPTURE}"
        if self._early and (cause := cause_of(self._early.status, words)):
            return f"The error's cause is {cause.name}. {cause.advice}"
        return _HOW_TO_CAPTURE

    def _exchange(self, turn: _Turn) -> Exchange:
        dialect, body, rebuilt, is_cut, withheld = turn.request
        may_be_part = turn.reply is None and (len(self.turns) > 1 or may_be_held(body))
        if may_be_part and "settings" in rebuilt.lacks and _has_only_results(turn):
            rebuilt = replace(
                rebuilt, lacks=tuple(dict.fromkeys((*rebuilt.lacks, "earlier history")))
            )
        if is_cut:
            self._complain(turn.line, "a request is abbreviated or cut off")
        is_told = by_path(turn.url) or (turn.exact and not turn.url)
        exchange = self._sink.exchange(
            url=turn.url if is_told else path_for(dialect, as_text(body.get("model"))),
            request_headers=turn.headers,
            request=turn.exact or body_of(body),
            # Logs give the status of a good reply, but never its body.
            status=turn.status if turn.reply or turn.status >= 400 else 0,
            response=body_of(turn.reply),
            # Only a rebuilt exchange may have an error with no status.
            rebuilt=None if turn.exact and (turn.status or not turn.reply) else rebuilt,
            withheld=[withheld, turn.client, turn.url],
        )
        exchange.citation = Citation(self._sink.file, turn.line) if turn.line else None
        return exchange


def _history(turn: _Turn) -> Json:
    body = turn.request.body
    return resolve(body, turn.request.dialect.history_at(body))


def _has_only_results(turn: _Turn) -> bool:
    """Then it may be what a program adds to a history, and not the history."""
    messages = map(turn.request.dialect.read_message, as_list(_history(turn)))
    return all(isinstance(part, Result) for message in messages for part in message.parts)


def _is_whole_reply(body: Object) -> bool:
    """A stream's single event also fits its dialect, but has no ending."""
    dialect = by_reply(body)
    return bool(dialect and (reply := dialect.read_reply(body)).stop and reply.parts)


def _is_known(body: Object) -> bool:
    return errors.rule_for(error_words(body)) is not None
