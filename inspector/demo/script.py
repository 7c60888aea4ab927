"""Three short loops, one on each provider, each with a fault that real agents have."""

from typing import NamedTuple

from inspector.model.canonical import Call, Part, Text, Tool
from inspector.model.jsontext import Json, Object


def _tool(name: str, description: str, required: list[str], **properties: Object) -> Tool:
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
    return Tool(name=name, description=description, schema=schema)


_CITY: Object = {"type": "string"}
TOOLS = (
    _tool(
        "get_weather",
        "Tomorrow's forecast for a city.",
        ["city", "unit"],
        city=_CITY,
        unit={"type": "string", "enum": ["celsius", "fahrenheit"]},
    ),
    _tool(
        "search_trains",
        "Trains between two cities.",
        ["from", "to"],
        **{"from": _CITY, "to": _CITY},
    ),
    _tool(
        "book_seats",
        "Reserve seats on a train.",
        ["train", "passengers"],
        train={"type": "string"},
        passengers={"type": "array", "items": {"type": "string"}},
    ),
)
SYSTEM = "You plan short rail trips. Use the tools, and answer briefly."
RESULTS: dict[str, Json] = {
    "get_weather": {"sky": "clear", "high": 19, "low": 11},
    "search_trains": {"trains": [{"id": "IC 512", "departs": "08:39", "hours": 2.8}]},
    "book_seats": {"booked": True, "coach": 4},
}


class Loop(NamedTuple):
    dialect: str
    model: str
    prompt: str
    replies: tuple[tuple[Part, ...], ...]
    bad_calls: tuple[str, ...] = ()
    """The ids of the calls that the agent's tools refuse."""
    slip: tuple[str, str] | None = None
    """What the agent gets wrong once: its kind, and the id of the call that it happens to."""


LOOPS = (
    Loop(
        "anthropic",
        "claude-sonnet-5",
        "Lisbon to Porto tomorrow: which train, and do I need a coat?",
        (
            (
                Text("I will look up the trains first."),
                Call("toolu_01Trains", "search_trains", {"from": "Lisbon", "to": "Porto"}),
            ),
            (
                Call("toolu_01Lisbon", "get_weather", {"city": "Lisbon", "unit": "celsius"}),
                Call("toolu_01Porto", "get_weather", {"city": "Porto", "unit": "kelvin"}),
            ),
            (Call("toolu_01Again", "get_weather", {"city": "Porto", "unit": "celsius"}),),
            (Text("Take IC 512 at 08:39. It will be clear and 19 °C, so a light coat will do."),),
        ),
        bad_calls=("toolu_01Porto",),
    ),
    Loop(
        "openai-chat",
        "gpt-5.5",
        "Book Ana and Rui on the first train from Porto to Braga.",
        (
            (Call("call_trains", "search_trains", {"from": "Porto", "to": "Braga"}),),
            (
                Call(
                    "call_seats", "book_seats", {"train": "IC 512", "passengers": '["Ana", "Rui"]'}
                ),
            ),
            (
                Call(
                    "call_seats_2", "book_seats", {"train": "IC 512", "passengers": ["Ana", "Rui"]}
                ),
            ),
            (Text("Ana and Rui are booked on IC 512, in coach 4."),),
        ),
        bad_calls=("call_seats",),
        slip=("wrong-id", "call_trains"),
    ),
    Loop(
        "gemini",
        "gemini-3.6-flash",
        "Is Faro warm tomorrow?",
        (
            (
                Call(
                    "q7Lm2xTa",
                    "get_weather",
                    {"city": "Faro", "unit": "celsius"},
                    signature="c2NyaXB0ZWQ=",
                ),
            ),
            (Text("Mild rather than warm: clear, with a high of 19 °C."),),
        ),
        slip=("lost-signature", "q7Lm2xTa"),
    ),
)
