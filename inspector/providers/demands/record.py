"""The form of a demand, and the expressions that many share."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from inspector.model.finding import Remedy

type Scope = Literal["request", "message", "tool", "schema"]


class Demand(NamedTuple):
    providers: str
    """Their names, with spaces between. Empty for any host."""
    scope: Scope
    refused: Mapping[str, str]
    """Pointers, each with an expression for the whole of its value as JSON, or "" if it has none.

    A node is refused if all fit, and the first is blamed. One step may be `*`. From a message,
    `before:`, `reply:` and `request:` lead into the message before it, the reply that it repeats,
    and the request's settings.
    """
    message: str
    fix: str
    evidence: str
    signature: str = ""
    """A phrase of the provider's error."""
    dialects: str = "openai-chat"
    models: str = ""
    url: str = ""
    is_doubtful: bool = False
    """It has been seen both refused and accepted, and so is only a suspect in a refused request."""
    is_silent: bool = False
    """The request is accepted, and does not do what it should."""
    remedy: Remedy | None = None


SET, UNSET = r"(?!null$).+", "|null"
SOME = r"\[.+\]"
NOT_DISABLED = r'(?!"disabled").*'
CHAT_AND_RESPONSES = "openai-chat openai-responses"
