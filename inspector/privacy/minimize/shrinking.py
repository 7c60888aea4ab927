"""Delta debugging: takes out whatever one finding does not need, and gives no new one."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

from msgspec.structs import replace

from inspector.dialects.streams import codec_of, read_events
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange, Headers, without
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, as_list, as_object, encode
from inspector.model.pointer import ABSENT, replaced, resolve
from inspector.privacy.minimize import drafts as edits
from inspector.privacy.minimize.drafts import Draft
from inspector.providers.addressing import is_feature_header

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_MOST_SINGLE_TRIES = 400
_KEPT_HEADERS = ("content-type", "user-agent", "request-id", "x-request-id")

FindingsOf: TypeAlias = Callable[[list[Exchange]], Sequence[Finding]]


def identity(finding: Finding) -> tuple[object, ...]:
    """What a finding is about, apart from its place, which shrinking moves."""
    about = _QUOTED.findall(finding.message) if finding.severity != "note" else []
    return finding.rule, finding.side, finding.severity, *about


def _few(headers: Headers) -> Headers:
    return tuple(
        pair for pair in headers if pair[0].lower() in _KEPT_HEADERS or is_feature_header(pair[0])
    )


class Minimizer:
    """Holds the smallest drafts so far that give the wanted finding and none that is not known."""

    def __init__(self, wanted: Finding, known: Iterable[Finding], findings_of: FindingsOf) -> None:
        self._findings_of, self._wanted = findings_of, identity(wanted)
        self._has_origin = wanted.origin_turn is not None
        self._known = set(map(identity, known))
        self.drafts: list[Draft] = []

    def exchanges(self, drafts: Sequence[Draft]) -> list[Exchange]:
        pool, exchanges = BodyPool(), []
        for draft in drafts:
            source = draft.turn.exchange
            reply = draft.reply if type(draft.reply) is bytes else encode(draft.reply)
            codec = codec_of(reply, draft.turn.dialect.codecs)
            kind = codec.content_type if codec else "application/json"
            exchange = replace(
                source,
                request_headers=_few(source.request_headers),
                request=pool.split(encode(draft.request))
                if draft.turn.request.raw
                else source.request,
                response_headers=(
                    ("content-type", kind),
                    *_few(without(source.response_headers, "content-type")),
                ),
                response=reply,
                chunks=source.chunks[:0],
                edits=(),
                turn=None,
            )
            exchanges.append(exchange)
        return exchanges

    def attempt(self, drafts: list[Draft]) -> bool:
        """Keep these drafts if they give the wanted finding and no new one."""
        findings = self._findings_of(self.exchanges(drafts))
        found = set(map(identity, findings))
        wanted = [f for f in findings if identity(f) == self._wanted]
        tells_origin = (
            len(drafts) == 1 or not self._has_origin or any(f.origin_turn for f in wanted)
        )
        if kept := self._wanted in found and found <= self._known and tells_origin:
            self.drafts = drafts
        return kept

    def _remove(
        self,
        units: list[Json],
        without: Callable[[list[Json]], list[Draft]],
        *,
        neighbours: bool = False,
    ) -> None:
        """Delta debugging: try to drop large runs of units, then ever smaller ones."""
        size, tries = len(units), 0
        while size:
            start = 0
            while start < len(units) and tries < _MOST_SINGLE_TRIES:
                tries += 1
                if self.attempt(without(units[start : start + size])):
                    del units[start : start + size]
                else:
                    # A call and its results go only together, wherever they happen to start.
                    start += 1 if neighbours and size <= 4 else size
            size = size - 1 if size <= 4 and neighbours else (size + 1) // 2 if size > 1 else 0

    def shrink_history(self) -> None:
        """Items go from every turn at once, so that the turns still continue each other."""

        def items(draft: Draft) -> list[Json]:
            return as_list(resolve(draft.request, draft.turn.request.history_at))

        def without(dropped: list[Json]) -> list[Draft]:
            gone, drafts = set(map(id, dropped)), []
            for draft in self.drafts:
                kept = edits.without_items(draft, items(draft), gone) or items(draft)[:1]
                at = draft.turn.request.history_at
                drafts.append(
                    replace(draft, request=replaced(draft.request, at, kept)) if kept else draft
                )
            return drafts

        units = list({id(item): item for draft in self.drafts for item in items(draft)}.values())
        # The opening prompt and the faulty end usually stay, so try all that lies between first.
        for head, tail in ((h, t) for t in range(1, 9) for h in (1, 2, 3)):
            if len(units) > 16 and self.attempt(without(units[head:-tail])):
                del units[head:-tail]
        prompts = [
            unit
            for unit in units
            if as_object(unit).get("role") == "user" or as_object(unit).get("type") == "user_input"
        ]
        self._remove(
            [unit for unit in units if not prompts or unit is not prompts[0]],
            without,
            neighbours=True,
        )

    def shrink_nodes(
        self,
        side: str,
        pointers: Callable[[Draft], Iterator[str]],
        change: Callable[[Json, str], Json],
    ) -> None:
        """Apply a change at as many of each draft's pointers as the finding allows."""
        for index in range(len(self.drafts)):

            def changed(chosen: list[str], index: int = index) -> list[Draft]:
                document = getattr(self.drafts[index], side)
                for pointer in chosen:
                    if resolve(document, pointer, ABSENT) is not ABSENT:
                        document = change(document, pointer)
                draft = replace(self.drafts[index], **{side: document})
                return [*self.drafts[:index], draft, *self.drafts[index + 1 :]]

            # Last first, so that removing an element does not move the others.
            self._remove(list(pointers(self.drafts[index]))[::-1], changed)

    def shrink_parallel_calls(self) -> None:
        """A call goes from every turn at once, with its result."""

        def without(dropped: list[str]) -> list[Draft]:
            drafts = []
            for draft in self.drafts:
                for side, at, identifier in reversed(list(edits.calls_and_results(draft))):
                    if identifier in dropped:
                        remove = edits.prune if side == "request" else edits.delete
                        draft = replace(draft, **{side: remove(getattr(draft, side), at)})
                drafts.append(draft)
            return drafts

        ids = (
            identifier
            for draft in self.drafts
            for _, _, identifier in edits.calls_and_results(draft)
        )
        self._remove(list(dict.fromkeys(ids)), without)

    def shorten_texts(self) -> None:
        """The same text is shortened in the same way everywhere."""

        def shortened(texts: list[str]) -> list[Draft]:
            chosen = set(texts)
            return [
                replace(
                    d,
                    request=edits.shorten(d.request, chosen),
                    reply=edits.shorten(d.reply, chosen),
                )
                for d in self.drafts
            ]

        found = (
            text
            for draft in self.drafts
            for text in edits.long_texts([draft.request, draft.reply], "")
        )
        self._remove(list(dict.fromkeys(found)), shortened)

    def shrink_stream(self, index: int) -> None:
        """Into a plain reply if the finding allows, and else event by event."""
        draft = self.drafts[index]
        if type(draft.reply) is not bytes or not codec_of(draft.reply, draft.turn.dialect.codecs):
            return

        def with_reply(reply: Json) -> list[Draft]:
            return [*self.drafts[:index], replace(draft, reply=reply), *self.drafts[index + 1 :]]

        if self.attempt(with_reply(draft.turn.reply_body())):
            return
        ends = [0, *(end for _, _, end in read_events(draft.reply))]
        events = [(n, draft.reply[a:b]) for n, (a, b) in enumerate(pairwise(ends))][1:]
        opening = draft.reply[: ends[1]] if events else draft.reply

        def without(dropped: list[Json]) -> list[Draft]:
            return with_reply(opening + b"".join(e[1] for e in events if e not in dropped))

        self._remove(events, without)


def shrunk(minimizer: Minimizer) -> list[Exchange]:
    minimizer.shrink_history()
    for index in range(len(minimizer.drafts)):
        minimizer.shrink_stream(index)
    minimizer.shrink_parallel_calls()
    minimizer.shrink_nodes("request", edits.tools, edits.prune)
    minimizer.shrink_nodes("request", edits.unnamed_fields, edits.delete)
    minimizer.shrink_nodes("reply", lambda draft: edits.fields(draft.reply), edits.delete)
    minimizer.shrink_nodes("request", edits.whole_schemas, edits.delete)
    minimizer.shrink_nodes("request", edits.properties, edits.delete_property)
    minimizer.shrink_nodes("request", edits.annotations, edits.delete)
    minimizer.shrink_nodes("request", edits.descriptions, lambda body, at: replaced(body, at, "-"))
    minimizer.shorten_texts()
    return minimizer.exchanges(minimizer.drafts)
