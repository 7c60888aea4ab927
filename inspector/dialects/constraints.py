"""What a dialect can say, and what its vendor refuses. Rules and translation go by this."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from inspector.model.finding import Severity
from inspector.model.jsontext import Object
from inspector.model.patterns import lazy_pattern

type Trait = Literal[
    # What it can say
    "custom-tools",
    "parallel-switch",
    "allowed-subset",
    "validated-mode",
    "error-results",
    "media-results",
    "system-messages",
    "sampling",
    "text-arguments",  # Arguments travel as JSON in a string.
    "input-examples",
    "tool-search",
    "running-results",
    "open-server-calls",  # A server tool's call and result are separate blocks of the history.
    "reasoning-effort",
    "thinking-budget",
    "item-ids",
    "stored-replies",
    "kept-thinking",  # Thinking that came with calls must be resent with them.
    "signed-thinking",  # Its signature covers its text, too.
    "call-signatures",  # A call may carry the signature of the reasoning before it.
    "echoed-results",  # A result repeats fields of its call besides the id.
    "plain-built-in-calls",  # A built-in tool's calls look like those of undeclared functions.
    "results-by-name",  # A result with no id answers the call of its name, or else the first.
    "serves-claude",
    "many-vendors",  # What holds for thinking and strict mode is known only of Claude.
    "marked-cache",  # Only what the request marks is cached.
    "truncates",  # The server cuts a history that does not fit, and says nothing.
    # What it requires
    "needs-max-tokens",
    "needs-history",
    "needs-opening-prompt",
    "needs-tools-for-choice",
    "needs-mode-for-names",
    "needs-array-items",
    "needs-root-type",
    "expects-root-type",  # A missing one is refused in strict mode, and may be otherwise.
    "needs-valid-schemas",
    "needs-legal-resent-names",
    "needs-result-names",
    "needs-call-signatures",
    "needs-well-formed-ids",
    "needs-tools-for-history",
    "needs-results-together",
    "needs-visible-text",
    "needs-error-text",
    "needs-object-output",
    "strict-mode",
    "strict-requires-all",
    "strict-budget",  # The strict tools of a request share limits.
    "openapi-subset",
    "needs-legal-properties",
    # What it lets pass
    "takes-duplicate-tools",
    "takes-duplicate-results",
    "takes-split-results",
    "takes-snake-case",
    "stops-for-calls",  # A reply with calls has a stop reason of its own.
    "takes-calls-without-ids",
    "takes-broken-pairs",
    "takes-any-names",
    "takes-some-long-ids",
    "takes-any-case-types",
    "takes-loose-schemas",  # Only a strict tool's root and arrays are known to be checked.
    "counts-functions-only",
]
type ResultWindow = Literal["tool-messages", "next-user-turn", "next-message", "anywhere"]
type Refusal = tuple[str, Severity]
"""What a strict mode refuses, in words, and how sure that is."""

STRICT_FORMATS = {
    *("date-time", "time", "date", "duration"),
    *("email", "hostname", "ipv4", "ipv6", "uuid"),
}
"""Those that every strict mode takes."""
LOOKAROUND = lazy_pattern(r"(?<!\\)\(\?<?[=!]")


@dataclass(frozen=True, kw_only=True)
class StrictMode:
    """What a tool's schema must be like once the tool has `strict`."""

    refusal: Callable[[Object, str], Refusal | None]
    """Of one keyword of a schema node."""
    requires_types: bool = False
    allows_recursion: bool = True
    is_usual: bool = False
    """Tools that are rewritten for this dialect become strict by default."""


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """The defaults are the most common choice, so a new dialect states only how it differs."""

    traits: frozenset[Trait] = frozenset()
    result_window: ResultWindow = "anywhere"
    """Where the results of a message's calls must stand."""
    result_advice: str = ""
    unique_call_ids: Literal["history", "message"] | None = None
    """Within what the vendor refuses two calls with one id."""
    modes: tuple[str, ...] = ("auto", "none", "required")
    """Those that a tool choice can state."""
    names_a_tool: bool = True
    """A tool choice can force one tool."""
    least_max_tokens: int = 1
    legal_id: re.Pattern[str] | None = None
    id_lengths: tuple[int, int] | None = None
    """The longest id that a translation keeps: from another vendor, and from this one."""
    item_prefixes: Mapping[str, str] = field(default_factory=dict)
    """How the id of each type of item begins."""
    illegal_in_name: re.Pattern[str] = re.compile(r"[^a-zA-Z0-9_-]")
    legal_property: re.Pattern[str] | None = None
    root_bans: tuple[str, ...] = ()
    """Keywords that the root of a schema may not have."""
    strict: StrictMode | None = None
    openapi_keywords: frozenset[str] = frozenset()
    """If it has a second schema field that takes a subset of OpenAPI: that subset."""
    cached_settings: tuple[str, ...] = ()
    """Pointers to the settings on which the prompt cache depends."""

    def plus(self, *traits: Trait, **changes: Any) -> Constraints:
        return replace(self, traits=self.traits.union(traits), **changes)
