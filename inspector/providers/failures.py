"""Why providers refuse or fail. Source: their error references, and their own published errors."""

import re
from typing import NamedTuple

from inspector.model.patterns import lazy_pattern

_QUOTED = lazy_pattern(r"""(?<!\w)([`'"])[\w./:-]{1,200}\1""")


class Cause(NamedTuple):
    name: str
    advice: str
    words: str = ""
    """An expression for the error's code and message, in any letter case."""
    statuses: tuple[int, ...] = ()
    """These mean it where the words tell nothing."""
    is_in_loop: bool = False
    """A fault in the tools or the history may be behind it."""


OVERFLOW = Cause(
    "context-overflow",
    "Shorten the history or its largest results, or use a model with a longer context.",
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too long|too many tokens:"
    r"|(input|prompt) (tokens?|length)( count)?( \(?\d+\)?)? exceed|maximum prompt length"
    r"|range of input length|model token limit|reduce the length of the messages",
)
STATED_WINDOW = lazy_pattern(
    r"(?:context (?:length|window|size)(?: is| of)?|limit(?: is| of)?:?|allowed|\d(?: tokens)? >)"
    r" \(?(\d[\d,]{3,12})(?![\d,]* \+)"
)
"""In the words of an overflow."""
CAUSES = (
    Cause(
        "billing",
        "Add credit, or raise the spending limit. Retrying does not help.",
        r"credit balance|insufficient[ _](quota|balance|credits?|funds)|billing_(hard|not)"
        r"|payment required|spend(ing)? limit|more credits|api usage limits",
        (402,),
    ),
    Cause(
        "authentication",
        "Check the API key, and that it belongs to this provider.",
        r"(incorrect|invalid|missing|no)[ _](x-)?api[ _-]?key|api key (not valid|expired)"
        r"|authentication[ _](error|fail)|unauthenticated|security token .{0,40}(invalid|expired)"
        r"|request signature we calculated",
        (401,),
    ),
    Cause(
        "request-too-large",
        "Send fewer bytes: shorten large results, and upload files in place of inlining them.",
        r"(request|entity|payload)[ _]too[ _]large|too many total text bytes|payload size exceeds",
        (413,),
    ),
    Cause(
        "rate-limit",
        "Back off and retry, or check the account's quota.",
        r"\brate[ _]?limit|too many requests|throttl|resource_exhausted|(tokens|requests) per min",
        (429,),
    ),
    OVERFLOW,
    Cause(
        "unknown-model",
        "Check the model's name, and that this account and this API offer it.",
        r"model_not_found|deploymentnotfound|(invalid|unknown|no such) model\b|model name format"
        r"|\bmodels?\b\S{0,80} ([`'\"][^`'\"]{1,80}[`'\"] |\S{1,80} )?(is |was )?"
        r"(not found|does not exist|not exist)|not_found_error model:|not a valid model"
        r"|model identifier is invalid|has been decommissioned",
    ),
    Cause(
        "permission",
        "Check that the key may use this model, in this region.",
        r"permission[ _](denied|error)|access ?denied|terms acceptance"
        r"|(location is|territory) not supported",
        (403,),
    ),
    Cause(
        "server-setup",
        "Start the server with tool calling turned on, and with this model's own chat template.",
        r"--enable-auto-tool-choice|--tool-call-parser|--jinja",
    ),
    Cause(
        "failed-generation",
        "The model failed, and the request is not at fault. Retry, or simplify the tools.",
        r"tool_use_failed|failed_generation|failed to (call a function|generate)"
        r"|calls were hallucinated|error parsing tool call"
        r"|invalid sequence as part of tooluse",
    ),
    Cause("output-limit", "Raise the output token limit.", r"output limit was reached"),
    Cause(
        "content-policy",
        "A content filter stopped it. Look at the newest prompt and results.",
        r"content[ _](filter|policy|management)|data_inspection_failed|usage polic",
    ),
    Cause(
        "unreadable-media",
        "The provider could not fetch or decode an image or file. Check its URL, type and bytes.",
        r"(could not|cannot|unable to|failed to|error while) (process|fetch|download|load|decode)"
        r"\w* (the )?(image|content|file|audio|http)|invalid[ _]image|unsupported (mime|file uri)",
    ),
    Cause(
        "unsupported",
        "This model or server lacks what the message names. Leave that out, or use another.",
        r"unsupported|not (be )?(supported|enabled)|(does ?n[o']t|do not) support"
        r"|not a multimodal|unknown variant|no endpoints found",
        is_in_loop=True,
    ),
    Cause("overloaded", "Retry with backoff.", r"overloaded|over capacity|high demand", (503, 529)),
    Cause(
        "wrong-address",
        "Check the model's name and the base URL.",
        statuses=(404, 405),
        is_in_loop=True,
    ),
    Cause("server-error", "Retry with backoff.", statuses=(500, 502, 504), is_in_loop=True),
)
"""Where the words of several fit, the first holds."""


def cause_of(status: int, said: str) -> Cause | None:
    """By the words first, since servers give one cause under many a status."""
    said = _QUOTED.sub("'_'", said)  # A user's own names tell nothing of the cause.
    by_words = (c for c in CAUSES if c.words and re.search(c.words, said, re.IGNORECASE))
    by_status = (cause for cause in CAUSES if status in cause.statuses)
    return next(by_words, None) or next(by_status, None)
