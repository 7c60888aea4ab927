"""The interface that every dialect implements."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.model.canonical import Media, Message, Part, Reply, Request, Role, Toolset
from inspector.model.finding import Fault
from inspector.model.jsontext import Json, Object

Feature: TypeAlias = Literal[
    "strict",
    "custom-tools",
    "parallel-switch",
    "allowed-subset",
    "validated-mode",
    "error-results",
    "media-results",
    "system-messages",
    "sampling",
]


class Folded(Struct):
    """A stream, put back together as the body that a plain reply would have had."""

    body: Object
    complete: bool
    faults: Sequence[Fault] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Dialect:
    name: str
    provider: str
    label: str
    path: re.Pattern[str]
    """Matches the end of the path of a turn."""
    vendor_host: re.Pattern[str]
    default_model: str
    features: frozenset[Feature]
    text_arguments: bool
    """Arguments travel as JSON in a string."""
    result_window: Literal["tool-messages", "next-user-turn", "next-message", "anywhere"]
    """Where the results of a message's calls must stand."""
    id_fields: tuple[str, str]
    """The fields that pair a call with its result."""
    field_names: dict[str, str]
    """How it spells each canonical concept."""

    fits_request: Callable[[Object], bool]
    fits_reply: Callable[[Object], bool]
    """Also true of an event of its streams."""
    read_tools: Callable[[Object], Toolset]
    read_request: Callable[[Object, str], Request]
    """From the body and the URL. Leaves the toolset empty."""
    read_message: Callable[[Json], Message]
    read_reply: Callable[[Object], Reply]
    fold: Callable[[list[Object]], Folded]

    url: Callable[[str, bool], str]
    """The vendor's URL for a model, streamed or not."""
    write_media: Callable[[Media], Object | None]
    """None if the dialect cannot carry it."""
    write_messages: Callable[[Role, Sequence[Part]], list[Object]]
    write_request: Callable[[Request], Object]
    """The envelope, with no history."""
    write_reply: Callable[[Reply], Object]
    write_error: Callable[[int, str], Object]
    unfold: Callable[[Object], list[tuple[str, Json]]]
    """A reply body as the names and data of stream events."""
