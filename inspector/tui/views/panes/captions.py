"""The words around the JSON in a pane: gists, gauges and the fate of each id."""

from math import ceil

from inspector.analysis.scripts import script_failure
from inspector.analysis.tool_failures import failure_of
from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Result, Tool
from inspector.model.figures import plural
from inspector.model.finding import Finding
from inspector.model.jsontext import Json
from inspector.privacy.display import clip, quote
from inspector.tui.drawing.rows import Cell, Span, id_role
from inspector.tui.views.panes.content import WirePane

_LONGEST_TEXT = 600


def gist_of(value: Json) -> str:
    return " ".join(clip(value, 240).split()) if type(value) is str else quote(value, 240)


def tool_traits(tool: Tool) -> str:
    is_built_in = tool.kind not in ("function", "custom", "misshapen")
    traits = {"strict": tool.strict, "deferred": tool.deferred, "built-in": is_built_in}
    return "".join(f" {name}" for name, has in traits.items() if has)


def gauge(pane: WirePane) -> list[Span]:
    used, allowed = pane.tool_count(), pane.session.profile.allowed(pane.dialect, "tools")
    if not used and pane.turn.exchange.lacks("declarations"):
        return [("not in the source", "muted")]
    if not allowed:
        return [(plural(used, "tool"), "muted")]
    filled, count = min(5, ceil(5 * used / allowed)), f" {used}/{allowed} tools"
    if used > allowed:
        return [("━" * filled + count + " ✗", "*error")]
    return [("━" * filled, "accent"), ("─" * (5 - filled), "border"), (count, "muted")]


def failure(result: Result, turn: Turn) -> str:
    if script_failure(result) is not None:
        return " script failed"
    words = {"marked": " is an error", "inferred": " reads as an error", None: ""}
    return words[failure_of(result, turn)]


def reply_text(pane: WirePane) -> Cell | None:
    text = pane.turn.reply.text
    spans = [(" ".join(clip(text, _LONGEST_TEXT).split()), "text")]
    return Cell(spans, wraps=True, value=text) if text else None


def sent_in(pane: WirePane) -> list[Span]:
    sent = [answer.turn for answer in pane.turn.answers.values() if answer.result]
    return [(f"sent in turn {min(sent)}" if sent else "none sent", "muted")]


def no_reply(pane: WirePane) -> Cell:
    exchange = pane.turn.exchange
    ending = "no text and no call" if exchange.status else "no reply"
    return Cell([(ending if exchange.finished else "waiting…", "muted")])


def correlation(pane: WirePane, call: Call) -> Cell:
    answer, identifier = pane.turn.answers.get(call), pane.call(call).identifier
    state: list[Span] = [(" ─▶ no result yet", "muted")]
    findings: list[Finding] = []
    if call.server:
        state = [(" run by the server", "muted")]
    elif answer and answer.outcome == "answered":
        state = [(f" ─▶ turn {answer.turn} ", "muted"), ("✓", "ok")]
    elif answer:
        what = "wrong id" if answer.outcome == "wrong-id" else "no result"
        state = [(f" ─▶ {what} in turn {answer.turn} ✗", "*error")]
        later = pane.session.marks(pane.session.turn(answer.turn))
        own = (m.finding for m in later if m.finding.origin_turn == pane.turn.number)
        findings = [finding for finding in own if not call.id or call.id in finding.message]
    label = (identifier, id_role(identifier)) if identifier else (f"{call.name} (no id)", "muted")
    return Cell([label], right=state, value=identifier, findings=findings)
