"""Which fields of a dialect's bodies are structure, content or a client's own business."""

from typing import NamedTuple


class FieldRoles(NamedTuple):
    """Names of fields, at any depth. Those in the first group are regular expressions.

    Anonymizing replaces whatever has no role here. It goes by all the dialects' roles together,
    since a broken request may hold another API's fields.
    """

    enums: tuple[str, ...] = ()
    """Their values are words of the protocol."""
    ids: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """Of tools."""
    models: tuple[str, ...] = ()
    figures: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    """Statuses, and enums that are sent as numbers."""
    content: tuple[str, ...] = ()
    schemas: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    """Arguments, and other values with keys of the user's own."""
    tokens: tuple[str, ...] = ()
    """They spell the text in numbers."""
    blobs: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()

    results: tuple[tuple[str, str], ...] = ()
    """A result's type or role, and the field with its content."""
    blocks: tuple[str, ...] = ()
    """Keys that make an object a block, where blocks have no `type`."""
    inputs: tuple[str, ...] = ()
    """Fields that are a call, whose `input` is its arguments."""
    result_holders: tuple[str, ...] = ()
    """Fields that are a result as a whole."""
    fragments: tuple[str, ...] = ()
    """A stream delivers their text in pieces."""
    required: tuple[str, ...] = ()
    """At the top of a request or reply. Minimizing keeps them."""
    incidental: tuple[str, ...] = ()
    """At the top of a request. They do not bear on the reply."""
    words: tuple[str, ...] = ()
    """Words of its field names and enums that sdk_words.txt lacks."""
    constants: tuple[str, ...] = ()
    """Blobs that are the same for every user."""


COMMON_ROLES = FieldRoles(
    enums=(
        r"(\w+_)?(type|role|object|status|mode|format|detail|effort|execution|phase|include|ttl"
        r"|tier|choice|behavior|reason|verbosity|truncation|display|outcome|language|callers"
        r"|modalities)",
    ),
    ids=(r"(\w+_)?id",),
    names=("name", "tools", "tool_choice"),
    models=("model",),
    figures=(r"(\w+_)?(index|tokens|penalty)", "created", "temperature", r"top_?[pPkK]", "n"),
    codes=("code", "status"),
    content=("content", "text", "input", "output", "result", "detail", "data", "value", "prompt"),
    schemas=("parameters", r"(\w+_)?schema", r"\w+Schema"),
    data=("arguments", r"(\w+_)?metadata", "labels", "headers", "env", "filters?", "user_location"),
    tokens=("tokens", r"\w*token_ids", "bytes"),
    blobs=("signature", "data"),
    errors=("message", "error", "detail", "msg", "param", "reason"),
    fragments=("text", "content", "delta", "arguments", "response"),
    required=("model", "id", "error", "status"),
    incidental=("stream", "metadata", "user"),
)
