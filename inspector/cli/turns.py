"""The turns of a redacted session as `show` prints them. The text is made from the JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.analysis.records import outcome_of
from inspector.analysis.turn import Step, Turn
from inspector.analysis.window import tool_of
from inspector.cli.output import COLOURS, columns, styled
from inspector.cli.totals import turn_fields
from inspector.model.canonical import Call, Media, Other, Result, Text
from inspector.model.figures import compact, dollars, duration, plural
from inspector.model.jsontext import Json, Object, dumps, present
from inspector.privacy.display import clip, masked_members, quote, safe_json, visible
from inspector.privacy.secrets import mask
from inspector.rules.session import Session

_GIST_LENGTH, _TEXT_LENGTH = 60, 600
_MOST_ITEMS, _MOST_TOOLS = 12, 40
_FAILURES = {"marked": "failed", "inferred": "failed (inferred)", "broken": "broken"}


def _summary(session: Session, turn: Turn) -> Object:
    """An inner hop has no cost of its own: it is counted with the turn that it relays."""
    record, faults = session.record_of(turn), session.faults_in(turn)
    severities = [each.severity for each in faults if each.follows_from not in faults]
    said = turn.reply.error.message if turn.reply.error else turn.reply.text
    return turn_fields(record) | {
        "model": mask(turn.model),
        "conversation": session.conversations.of(turn).name,
        "tools": [mask(call.name) for call in record.calls],
        "text": " ".join(clip(said, _GIST_LENGTH).split()),
        "errors": severities.count("error"),
        "warnings": severities.count("warning"),
        "rules": list(dict.fromkeys(each.rule for each in faults)),
        **({"relays": turn.outer.number, "cost_usd": 0.0} if turn.outer else {}),
    }


def listing(session: Session) -> Iterator[Object]:
    return (_summary(session, turn) for turn in session.turns)


def _tokens(turn: Object) -> list[str]:
    counts = turn["input_tokens"], turn["cache_read_tokens"], turn["output_tokens"]
    return ["-" if count is None else compact(count) for count in counts]


def _listed(turn: Object) -> tuple[str, ...]:
    calls = Counter[str](turn["tools"]).most_common(6)
    names = ", ".join(clip(name, 40) + (f" ×{n}" if n > 1 else "") for name, n in calls)
    failed = f" ({turn['failed_calls']} failed)" if turn["failed_calls"] else ""
    rules = f"  [{', '.join(turn['rules'])}]" if turn["rules"] else ""
    relays = turn.get("relays")
    return (
        str(turn["turn"]),
        f"relays {relays}" if relays else turn["conversation"],
        clip(turn["model"], 32),
        str(turn["status"] or "-"),
        *_tokens(turn),
        "-" if relays else dollars(turn["cost_usd"]),
        duration(turn["model_seconds"]),
        (names + failed or dumps(turn["text"])) + rules,
    )


def listing_json(turns: Iterable[Object]) -> str:
    return f'{{"turns":[{",".join(map(safe_json, turns))}]}}'


def listing_text(turns: Iterable[Object]) -> list[str]:
    titles = "turn", "conv", "model", "status", "in", "cached", "out", "cost", "time", "reply"
    return list(columns(titles, list(map(_listed, turns)), left=(1, 2, 9)))


class _Cutter:
    """Masks recorded values, and unless all is wanted, shortens them."""

    def __init__(self, *, full: bool) -> None:
        self._full = full

    def text(self, text: str) -> str:
        if self._full or len(text) <= _TEXT_LENGTH:
            return mask(text)
        return f"{clip(text, _TEXT_LENGTH)} [{plural(len(text), 'character')}]"

    def value(self, value: Json) -> Json:
        if type(value) is str:
            return self.text(value)
        is_short = self._full or len(dumps(value)) <= _TEXT_LENGTH
        return masked_members(value, whole=True) if is_short else quote(value, _TEXT_LENGTH)

    def call(self, call: Call) -> Object:
        arguments = self.value(call.arguments_or_text)
        return {"id": call.id and mask(call.id), "name": mask(call.name), "arguments": arguments}

    def result(self, result: Result) -> str:
        media = "".join(f" [{p.mime or 'media'}]" for p in result.content if isinstance(p, Media))
        return self.text(result.text) + mask(media)

    def items(self, step: Step) -> Iterator[Object]:
        names = {link.result: tool_of(link) for link in step.links}
        for part in step.message.parts:
            place = {"pointer": step.pointer + part.pointer, "role": step.message.role}
            if isinstance(part, Call):
                yield place | {"call": self.call(part)}
            elif isinstance(part, Result):
                name = mask(names.get(part, part.name))
                yield place | {
                    "result_of": name,
                    "id": part.id and mask(part.id),
                    "text": self.result(part),
                }
            elif isinstance(part, Text):
                yield place | {"text": self.text(part.text)}
            else:
                kind = part.kind if isinstance(part, Other) else type(part).__name__.lower()
                yield place | {"other": mask(kind)}


def detail(session: Session, turn: Turn, *, full: bool) -> Object:
    cut, request, parent = _Cutter(full=full), turn.request, None if full else turn.parent
    steps = list(turn.newest_steps())[::-1] if parent else turn.sent_steps()
    items = [item for step in steps for item in cut.items(step)]
    left_out = 0 if full else max(0, len(items) - _MOST_ITEMS)
    is_known = parent and parent.request.system_text == request.system_text
    calls = []
    for call in turn.reply.calls:
        answer = turn.answers.get(call)
        result = cut.result(answer.result) if answer and answer.result else None
        failure = outcome_of(turn, call, session.reply_marks(turn)) or None
        calls.append(
            cut.call(call)
            | present(result=result, result_in=answer and answer.turn, failure=failure)
        )
    error = turn.reply.error
    found = {
        m.finding.follows_from if m.finding.is_repeat else m.finding for m in session.marks(turn)
    }
    return _summary(session, turn) | {
        "continues": turn.parent and turn.parent.number,
        "rebuilt": turn.exchange.rebuilt and str(turn.exchange.rebuilt),
        "declared": [mask(tool.name) for tool in turn.tools],
        "system": None if is_known else cut.text(request.system_text) or None,
        "items_left_out": left_out,
        "request": items[left_out:],
        "stop": mask(turn.reply.stop_text) or None,
        "text": cut.text(turn.reply.text),
        "error": error and cut.text(error.message),
        "calls": calls,
        "findings": [
            f.to_json()
            for f in session.ordered_findings()
            if f in found and (full or f.severity != "note")
        ],
    }


def _line(label: str, text: str, colour: str | None = None) -> str:
    """Later lines are indented, so recorded text cannot pass for a line of ours."""
    lines = [visible(each) for each in text.replace("\t", "    ").splitlines() or [""]]
    return styled(f"{label:9} ", colour, dim=colour is None) + "\n          | ".join(lines)


def _call_text(call: Object) -> str:
    arguments = call["arguments"]
    said = arguments if type(arguments) is str else dumps(arguments)
    return f"{call['name']}({said})" + (f"  id {call['id']}" if call["id"] else "")


def _item_text(item: Object) -> str:
    if "call" in item:
        return _line("called", _call_text(item["call"]))
    if "result_of" in item:
        return _line("result", f"of {item['result_of']}: {item['text']}")
    return _line(item["role"], item["text"] if "text" in item else f"[{item['other']}]")


def detail_text(turn: Object) -> list[str]:
    used, declared = _tokens(turn), turn["declared"]
    facts = [
        *(f"turn {turn['turn']}", turn["conversation"], turn["dialect"], turn["model"]),
        *(
            turn["status"] and f"HTTP {turn['status']}",
            turn["stop"],
            duration(turn["model_seconds"]),
        ),
        turn["input_tokens"] and f"{used[0]} in ({used[1]} cached), {used[2]} out",
        f"relays turn {turn['relays']}"
        if "relays" in turn
        else f"cost {dollars(turn['cost_usd'])}",
        turn["rebuilt"],
    ]
    lines = [styled(" · ".join(filter(None, facts)), bold=True)]
    if declared:
        more = f" and {len(declared) - _MOST_TOOLS} more" if declared[_MOST_TOOLS:] else ""
        lines.append(_line("tools", ", ".join(declared[:_MOST_TOOLS]) + more))
    if turn["continues"]:
        lines.append(_line("continues", f"turn {turn['continues']}"))
    if turn["system"]:
        lines.append(_line("system", turn["system"]))
    if turn["items_left_out"]:
        lines.append(
            _line("…", f"{plural(turn['items_left_out'], 'earlier item')}; --full prints them")
        )
    lines += map(_item_text, turn["request"])
    lines += (_line(k, turn[v]) for k, v in (("reply", "text"), ("refused", "error")) if turn[v])
    for call in turn["calls"]:
        lines.append(_line("call", _call_text(call)))
        outcome = _FAILURES.get(call.get("failure", ""), "")
        if "result" in call:
            said = ", ".join(filter(None, (f"in turn {call['result_in']}", outcome)))
            lines.append(_line("  result", f"{said}: {call['result']}"))
        elif "result_in" in call:
            lines.append(_line("  result", f"none in turn {call['result_in']}"))
    for finding in turn["findings"]:
        place = f"turn {finding['turn']} {finding['side']} {finding['pointer']}"
        began = f"\nit began at the {finding['began']}" if "began" in finding else ""
        said = f"{finding['rule']}: {finding['message']}\nat {place}{began}\nfix: {finding['fix']}"
        lines.append(_line(finding["severity"], said, COLOURS[finding["severity"]]))
    return lines
