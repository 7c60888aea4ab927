"""Which turns of several runs stand side by side."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import zip_longest

from inspector.analysis.conversations import Conversation
from inspector.analysis.turn import Turn
from inspector.analysis.volatile import Volatility
from inspector.model.canonical import Text
from inspector.model.jsontext import encode
from inspector.rules.session import Session

_VOLATILE = Volatility(("dates", "ids"))


def _task(conversation: Conversation) -> Hashable:
    if conversation.spawn:
        return encode(conversation.spawn.call.arguments, sort=True)
    steps = (step for step in conversation.turns[0].step.backwards() if step.is_prompt)
    texts = (p.text for step in steps for p in reversed(step.message.parts) if isinstance(p, Text))
    return _VOLATILE.steady(next(texts, ""))


def _by_task(session: Session) -> dict[Hashable, Conversation]:
    conversations = session.conversations.all()
    seen: Counter[Hashable] = Counter()
    keyed: dict[Hashable, Conversation] = {}
    for conversation in [each for each in conversations if not each.is_side] or conversations:
        seen[task := _task(conversation)] += 1
        keyed[task, seen[task]] = conversation
    return keyed


def _lanes(
    session: Session, own: dict[Hashable, Conversation], shared: set[Hashable]
) -> dict[Hashable, list[Turn]]:
    """A conversation with no like in the other runs goes by order, or goes on from the last."""
    retried = {turn.retry_of for turn in session.turns}
    lanes: dict[Hashable, list[Turn]] = defaultdict(list)
    top: Hashable = "first"
    unlike = 0
    for key, conversation in own.items():
        if conversation.kind != "sub-agent":
            key = top = key if key in shared else top
        elif key not in shared:
            key = unlike = unlike + 1
        lanes[key] += (t for t in conversation.turns if not (t.failed and t.number in retried))
    return lanes


def aligned(sessions: Sequence[Session]) -> list[tuple[Turn | None, ...]]:
    """Conversation by conversation, without side requests and attempts that were retried."""
    keyed = [_by_task(session) for session in sessions]
    shared = set(keyed[0]).intersection(*keyed[1:])
    runs = [_lanes(session, own, shared) for session, own in zip(sessions, keyed, strict=True)]
    keys = dict.fromkeys(key for lanes in runs for key in lanes)
    rows = [row for key in keys for row in zip_longest(*(lanes.get(key, ()) for lanes in runs))]
    return sorted(rows, key=lambda row: next(filter(None, row)).number)
