"""Delta debugging: takes out whatever one finding does not need, and gives no new one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, product

from msgspec.structs import replace

from inspector.dialects.streams import codec_of, read_events
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange, Headers, without
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, as_object, encode
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import ABSENT, replaced, resolve
from inspector.privacy.minimize import drafts as edits
from inspector.privacy.minimize.drafts import Draft
from inspector.providers.addressing import is_feature_header

_QUOTED = lazy_pattern(r'"(?:[^"\\]|\\.)*"')
_MOST_SINGLE_TRIES = 400
_KEPT_HEADERS = ("content-type", "user-agent", "request-id", "x-request-id")

type FindingsOf = Callable[[list[Exchange]], Sequence[Finding]]
type _Without = Callable[[list[Json]], list[Draft]]
"""Gives the present drafts without some units, such as items, pointers or events."""


def identity(finding: Finding) -> tuple[object, ...]:
    """What a finding is about, apart from its place, which shrinking moves."""
    about = _QUOTED.findall(finding.message) if finding.severity != "note" else []
    keyword = _QUOTED.findall(finding.keyword)[:1]
    return finding.rule, finding.side, finding.severity, *keyword, *about


def _few(headers: Headers) -> Headers:
    return tuple((k, v) for k, v in headers if k.lower() in _KEPT_HEADERS or is_feature_header(k))


def _exchange(draft: Draft, pool: BodyPool) -> Exchange:
    source = draft.turn.exchange
    reply = draft.reply if type(draft.reply) is bytes else encode(draft.reply)
    codec = codec_of(reply, draft.turn.dialect.codecs)
    content_type = "content-type", codec.content_type if codec else "application/json"
    return replace(
        source,
        request_headers=_few(source.request_headers),
        request=pool.split(encode(draft.request)) if draft.turn.request.raw else source.request,
        response_headers=(content_type, *_few(without(source.response_headers, "content-type"))),
        received=reply,
        chunks=source.chunks[:0],
        edits=(),
        turn=None,
    )


def _is_prompt(item: Json) -> bool:
    return as_object(item).get("role") == "user" or as_object(item).get("type") == "user_input"


class Minimizer:
    """Holds the smallest drafts so far that give the wanted finding and none that is not known."""

    def __init__(self, wanted: Finding, known: Iterable[Finding], findings_of: FindingsOf) -> None:
        self._findings_of = findings_of
        self._wanted, self._known = identity(wanted), set(map(identity, known))
        self._has_origin = wanted.origin_turn is not None
        self.drafts: list[Draft] = []

    def attempt(self, drafts: list[Draft]) -> bool:
        """Keep these drafts if they give the wanted finding and no new one."""
        pool = BodyPool()
        findings = self._findings_of([_exchange(draft, pool) for draft in drafts])
        wanted = [f for f in findings if identity(f) == self._wanted]
        if self._has_origin and len(drafts) > 1:
            wanted = [f for f in wanted if f.origin_turn]
        if is_kept := bool(wanted) and self._known.issuperset(map(identity, findings)):
            self.drafts = drafts
        return is_kept

    def shrink(self) -> list[Exchange]:
        """Call it after an attempt has succeeded."""
        self._shrink_history()
        for index in range(len(self.drafts)):
            self._shrink_stream(index)
        ids = [each for draft in self.drafts for _, _, each in edits.calls_and_results(draft)]
        self._remove(list(dict.fromkeys(ids)), partial(self._all_edited, edits.without_calls))
        self._shrink_nodes("request", edits.tools, edits.prune)
        self._shrink_nodes("request", edits.unnamed_fields, edits.delete)
        self._shrink_nodes("reply", lambda draft: edits.fields(draft.reply), edits.delete)
        self._shrink_nodes("request", edits.whole_schemas, edits.delete)
        self._shrink_nodes("request", edits.properties, edits.delete_property)
        self._shrink_nodes("request", edits.annotations, edits.delete)
        self._shrink_nodes("request", edits.descriptions, partial(replaced, value="-"))
        texts = edits.long_texts([[draft.request, draft.reply] for draft in self.drafts])
        self._remove(list(dict.fromkeys(texts)), partial(self._all_edited, edits.with_short_texts))
        pool = BodyPool()
        return [_exchange(draft, pool) for draft in self.drafts]

    def _all_edited(self, edit: Callable[[Draft, set[Json]], Draft], units: Json) -> list[Draft]:
        """The same edit in every turn, so that the turns still continue each other."""
        chosen = set(units)
        return [edit(draft, chosen) for draft in self.drafts]

    def _one_edited(self, index: int, side: str, body: Json) -> list[Draft]:
        edited = replace(self.drafts[index], **{side: body})
        return [*self.drafts[:index], edited, *self.drafts[index + 1 :]]

    def _remove(self, units: list[Json], without: _Without, *, neighbours: bool = False) -> None:
        """Delta debugging: try to drop large runs of units, then ever smaller ones."""
        size, tries = len(units), 0
        while size:
            # A call and its results go only together, wherever they happen to start.
            tries_every_run = neighbours and size <= 4
            start = 0
            while start < len(units) and tries < _MOST_SINGLE_TRIES:
                tries += 1
                if self.attempt(without(units[start : start + size])):
                    del units[start : start + size]
                else:
                    start += 1 if tries_every_run else size
            size = size - 1 if tries_every_run or size == 1 else (size + 1) // 2

    def _shrink_history(self) -> None:
        items = {id(item): item for draft in self.drafts for item in edits.history(draft)}
        units, without = list(items), partial(self._all_edited, edits.without_items)
        # The opening prompt and the faulty end usually stay, so try all that lies between first.
        for tail, head in product(range(1, 9), (1, 2, 3)):
            if len(units) > 16 and self.attempt(without(units[head:-tail])):
                del units[head:-tail]
        first_prompt = next((unit for unit in units if _is_prompt(items[unit])), None)
        self._remove([unit for unit in units if unit != first_prompt], without, neighbours=True)

    def _shrink_nodes(
        self,
        side: str,
        pointers: Callable[[Draft], Iterator[str]],
        change: Callable[[Json, str], Json],
    ) -> None:
        """Apply a change at as many of each draft's pointers as the finding allows."""

        def changed(index: int, chosen: list[str]) -> list[Draft]:
            document = getattr(self.drafts[index], side)
            for pointer in chosen:
                if resolve(document, pointer, ABSENT) is not ABSENT:
                    document = change(document, pointer)
            return self._one_edited(index, side, document)

        for index in range(len(self.drafts)):
            # Last first, so that removing an element does not move the others.
            self._remove(list(pointers(self.drafts[index]))[::-1], partial(changed, index))

    def _shrink_stream(self, index: int) -> None:
        """Into a plain reply if the finding allows, and else event by event."""
        turn, stream = self.drafts[index].turn, self.drafts[index].reply
        if type(stream) is not bytes or not codec_of(stream, turn.dialect.codecs):
            return
        if self.attempt(self._one_edited(index, "reply", turn.reply_body())):
            return
        ends = [end for _, _, end in read_events(stream)]
        later_events = list(pairwise(ends))

        def without(dropped: list[Json]) -> list[Draft]:
            kept = (stream[slice(*span)] for span in later_events if span not in dropped)
            return self._one_edited(index, "reply", stream[: ends[0]] + b"".join(kept))

        self._remove(later_events, without)
