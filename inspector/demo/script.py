"""Three short loops, one on each provider, each with a fault that real agents have."""

from typing import NamedTuple

from inspector.model.canonical import Call, Part, Text, Tool
from inspector.model.jsontext import Json, Object


def _tool(name: str, description: str, properties: Object) -> Tool:
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return Tool(name=name, description=description, schema=schema | {"additionalProperties": False})


_STRING = {"type": "string"}
_UNIT = {"type": "string", "enum": ["celsius", "fahrenheit"]}
_NAMES = {"type": "array", "items": _STRING}
TOOLS = (
    _tool("get_weather", "Tomorrow's forecast for a city.", {"city": _STRING, "unit": _UNIT}),
    _tool("search_trains", "Trains between two cities.", {"from": _STRING, "to": _STRING}),
    _tool("book_seats", "Reserve seats on a train.", {"train": _STRING, "passengers": _NAMES}),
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
    """Text in its requests, and what the agent sends in its place until it is rejected."""
    gives_up: bool = False
    """At that rejection. The demo then ends with a fault on the screen."""


def _weather(call_id: str, city: str, unit: str, signature: str = "") -> Call:
    return Call(call_id, "get_weather", {"city": city, "unit": unit}, signature=signature)


def _booking(call_id: str, passengers: Json) -> Call:
    return Call(call_id, "book_seats", {"train": "IC 512", "passengers": passengers})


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
                _weather("toolu_01Lisbon", "Lisbon", "celsius"),
                _weather("toolu_01Porto", "Porto", "kelvin"),
            ),
            (_weather("toolu_01Again", "Porto", "celsius"),),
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
            (_booking("call_seats", '["Ana", "Rui"]'),),
            (_booking("call_seats_2", ["Ana", "Rui"]),),
            (Text("Ana and Rui are booked on IC 512, in coach 4."),),
        ),
        bad_calls=("call_seats",),
        slip=('"tool_call_id":"call_trains"', '"tool_call_id":"call_0"'),
    ),
    Loop(
        "gemini",
        "gemini-3.6-flash",
        "Is Faro warm tomorrow?",
        ((_weather("q7Lm2xTa", "Faro", "celsius", signature="c2NyaXB0ZWQ="),),),
        slip=(',"thoughtSignature":"c2NyaXB0ZWQ="', ""),
        gives_up=True,
    ),
)
