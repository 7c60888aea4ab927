"""Mends how the calls and results of a history pair up."""

from hashlib import sha256
from itertools import takewhile

from msgspec.structs import replace

from inspector.analysis.turn import Link, SentCall, Step
from inspector.mending.patch import Patch, beside, inserted, move, put, remove, spliced
from inspector.mending.site import Site, Subject
from inspector.model.canonical import Call, Part, Reasoning, Result, Text
from inspector.model.jsontext import Json, Object
from inspector.model.pointer import parent, resolve
from inspector.privacy.display import quote
from inspector.rules.history import describe, is_repeated

NO_RESULT = "No result was recorded for this call. It may not have run."
GOING_ON = "(The conversation goes on.)"
_MOST_ANSWERED_APART = 16
"""With more open calls in a message, the patch of the first answers them all."""


def _last_before_results(subject: Subject, sent: SentCall, *, are_items: bool) -> Step:
    """The call's step, or a later one that the dialect lets stand before the results."""
    step = subject.nodes.step_at(sent.step_at)
    if step is None:
        raise LookupError(sent.step_at)
    is_anywhere = subject.dialect.constraints.result_window == "anywhere"
    while following := subject.after(step):
        is_more = following.message.role == "assistant" and following.calls
        is_answer = are_items and any(
            link.sent and link.sent.index < sent.index for link in following.links
        )
        if not (is_answer or (is_more and (is_anywhere or not are_items))):
            break
        step = following
    return step


def _placed(subject: Subject, sent: SentCall, result: Result, nodes: list[Json]) -> list[Object]:
    """Adds written results where that of the call is due. `result` shows their form."""
    last = _last_before_results(subject, sent, are_items=not result.pointer)
    if not result.pointer:
        return inserted(beside(last.pointer, 1), nodes)
    holder, following = parent(result.pointer), subject.after(last)
    if following and following.message.role != "assistant":
        may_join = following.links or subject.dialect.has("needs-results-together")
        if may_join and type(resolve(following.message.raw, holder)) is list:
            order = sent.depth, sent.index
            earlier = (
                k for k in following.links if k.sent and (k.sent.depth, k.sent.index) < order
            )
            return inserted(f"{following.pointer}{holder}/{len(list(earlier))}", nodes)
    [shell] = subject.items("user", [Result(sent.call.id, sent.call.name)])
    return inserted(beside(last.pointer, 1), [shell | {holder[1:]: nodes}])


def _result_for(sent: SentCall) -> tuple[Result, bool]:
    """The one that an earlier request had, and True; or else a stand-in."""
    call = sent.call
    answer = sent.origin.answers.get(sent.source) if sent.origin and sent.source else None
    if (
        answer
        and answer.result
        and answer.outcome == "answered"
        and answer.result.text != NO_RESULT
    ):
        return replace(answer.result, id=call.id, name=call.name), True
    stand_in = Result(call.id, call.name, (Text(NO_RESULT),), is_error=True)
    return replace(stand_in, custom=call.kind == "custom", namespace=call.namespace), False


def _answered(subject: Subject, sent: SentCall) -> tuple[Result, Json]:
    """Its result as it is read back, and as it is written."""
    item = subject.items("user", [_result_for(sent)[0]])[0]
    written = subject.dialect.read_message(item).results[0]
    return written, resolve(item, written.pointer)


def answer(site: Site) -> Patch | None:
    subject = site.subject
    if site.at == subject.turn.request.history_at:
        return _answer_stored(subject, subject.waiting[site.at])
    waiting = subject.waiting[site.step.pointer]
    is_bulk = len(waiting) > _MOST_ANSWERED_APART
    candidates = waiting[:1] if is_bulk else waiting
    sent = next(each for each in candidates if each.step_at + each.call.pointer == site.at)
    written, node = _answered(subject, sent)
    nodes = [_answered(subject, each)[1] for each in waiting] if is_bulk else [node]
    operations = _placed(subject, sent, written, nodes)
    if is_bulk:
        return Patch(operations, f"answer all {len(waiting):,} open calls of the message", True)
    if _result_for(sent)[1]:
        return Patch(operations, f"restore the result of the {describe(sent.call)}")
    return Patch(operations, f"answer the {describe(sent.call)} with an error", True)


def _answer_stored(subject: Subject, waiting: list[SentCall]) -> Patch:
    at = subject.turn.request.history_at
    items = subject.items("user", [_result_for(sent)[0] for sent in waiting])
    if type(given := subject.value(at)) is list:
        operations = inserted(at + "/0", items)
    else:
        prompt = subject.items("user", [Text(given)]) if type(given) is str else []
        operations = [put(subject.body, at, items + prompt)] if items else []
    return Patch(operations, "answer the open calls of the stored reply with errors", True)


def _as_text(site: Site, link: Link, why: str) -> Patch:
    result = link.result
    label = f"(A result of the tool call {result.name or result.id or ''}, {why}:)"
    media = [part for part in result.content if not isinstance(part, Text)]
    blocks = site.subject.blocks("user", [Text(f"{label}\n{result.text}"), *media], result)
    operations = spliced(site.step.pointer + result.pointer, blocks)
    return Patch(operations, "send the result as the user's text", True)


def _restored_calls(site: Site, link: Link) -> Patch | None:
    subject, step, maker = site.subject, site.step, link.dropped_from
    if not maker or maker.dialect is not subject.dialect:
        return None
    while step.before and step.before.links:  # The results of parallel calls, one in each step.
        step = step.before
        if any(each.dropped_from is not maker for each in step.links):
            return None
    run = takewhile(lambda each: each.links, subject.steps[subject.steps.index(step) :])
    ids = {each.result.id for later in run for each in later.links if each.dropped_from is maker}
    parts: list[Part] = [
        part
        for part in maker.reply.parts
        if isinstance(part, Reasoning) or (isinstance(part, Call) and part.id in ids)
    ]
    operations = inserted(step.pointer, subject.items("assistant", parts))
    return Patch(operations, "restore the call from the reply that made it")


def adopt(site: Site) -> Patch | None:
    link = site.link
    if link.sent and link.sent.call.id:
        at = site.step.pointer + link.result.pointer + link.result.layout.id
        operation = put(site.subject.body, at, link.sent.call.id)
        is_late = site.step.before is not None and site.step.before.is_prompt
        is_doubtful = is_late or link.result.name not in ("", link.sent.call.name)
        return Patch([operation], f"give the result the id {quote(link.sent.call.id)}", is_doubtful)
    return _restored_calls(site, link) or _as_text(site, link, "which is no longer shown")


def drop_second_result(site: Site) -> Patch | None:
    link = site.link
    first, second = (
        resolve(step.message.raw, each.result.pointer + each.result.layout.payload)
        for step, each in (site.subject.answers[link.sent][0], (site.step, link))
    )
    if first == second:
        return Patch([site.subject.without(site.step, link.result)], "drop the repeated result")
    return _as_text(site, link, "which came later")


def move_result(site: Site) -> Patch | None:
    subject, step = site.subject, site.step
    link = next((each for each in step.links if each.cut_off_at == site.at), None) or site.link
    source, what = step.pointer + link.result.pointer, "move the result to directly after its call"
    if link.cut_off_at == site.at:
        return Patch([move(source, site.at)], what)
    if not link.sent:
        return None
    removal = subject.without(step, link.result)
    [addition] = _placed(subject, link.sent, link.result, [subject.value(source)])
    is_plain_move = removal["path"] == source and addition["value"] is subject.value(source)
    return Patch([move(source, addition["path"])] if is_plain_move else [removal, addition], what)


def renew_id(site: Site) -> Patch | None:
    subject, sent = site.subject, site.sent
    if not sent or site.at != site.step.pointer + sent.call.id_at:
        return Patch([remove(site.at)], "leave the item's id out")
    call = sent.call
    # Nine letters or digits suit every provider. They stay the same from request to request.
    new = sha256(f"{call.id} {sent.reuse} {sent.index}".encode(errors="replace")).hexdigest()[:9]
    answers = subject.answers[sent]
    places = [site.at, *(s.pointer + k.result.pointer + k.result.layout.id for s, k in answers)]
    operations = [put(subject.body, at, new) for at in places]
    return Patch(operations, f"give the {describe(call)} and its result the id {quote(new)}")


def separate_calls(site: Site) -> Patch | None:
    sent = site.sent
    if not (sent and is_repeated(sent.call, site.step)):
        return renew_id(site)
    return Patch([site.subject.without(site.step, sent.call)], "drop the repeated call")


def open_with_user(site: Site) -> Patch:
    operations = site.subject.said("user", GOING_ON, site.subject.steps[0].pointer)
    return Patch(operations, "open the history with a user message", True)


def end_with_user(site: Site) -> Patch:
    operations = site.subject.said("user", "Go on.", beside(site.step.pointer, 1))
    return Patch(operations, "end the history with a user message", True)


def echo_call(site: Site) -> Patch | None:
    result, sent = site.link.result, site.link.sent
    if not sent or result.namespace != sent.call.namespace:
        return None
    is_name = result.name and result.name != sent.call.name
    at, value = (
        (result.layout.name, sent.call.name) if is_name else (result.layout.id, sent.call.id)
    )
    operation = put(site.subject.body, site.step.pointer + result.pointer + at, value)
    return Patch([operation], f"copy {quote(value)} from the call", bool(is_name))


def text_into_result(site: Site) -> Patch | None:
    result = site.step.links[-1].result
    at = site.step.pointer + result.pointer + result.layout.payload
    content, block = site.subject.value(at), site.subject.value(site.at)
    if type(content) is list:
        operations = [*inserted(f"{at}/{len(content)}", [block]), remove(site.at)]
    else:
        blocks = site.subject.blocks("user", result.content, result)
        operations = [put(site.subject.body, at, [*blocks, block]), remove(site.at)]
    return Patch(operations, "move the text into the last result", True)


def clear_server_call(site: Site) -> Patch | None:
    if not isinstance(site.part, Call):
        return text_into_result(site)
    return Patch([site.subject.without(site.step, site.part)], "drop the unfinished call", True)
