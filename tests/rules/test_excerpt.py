from types import SimpleNamespace

import pytest

from inspector.model.canonical import Reply
from inspector.rules.excerpt import Excerpts

BODY = {"list": list(range(9)), "text": '{"a":1,"b":2}'}


def excerpt(body, pointer, inner=None):
    turn = SimpleNamespace(sent_steps_backwards=list, reply=Reply(), body=lambda _side: body)
    lines = Excerpts(turn).of(SimpleNamespace(side="response", pointer=pointer, inner=inner))
    return "|".join(f">{line}" if blamed else line for line, blamed in lines)


@pytest.mark.parametrize(
    ("pointer", "inner", "shown"),
    [
        ("/list/4", None, "[ …|  1,|  2,|  3,|>  4,|  5,|  6,|  7,|… ]"),
        ("/list/0", None, "[|>  0,|  1,|  2,|  3,|… ]"),
        ("/list/8", None, "[ …|  5,|  6,|  7,|>  8|]"),
        ("/text", "/b", '{|  "a": 1,|>  "b": 2|}'),
        ("/list/9", None, ""),
        ("", None, r'>{"list":[0,1,2,3,4,5,6,7,8],"text":"{\"a\":1,\"b\":2}"}'),
    ],
)
def test_the_node_is_shown_among_its_neighbours(pointer, inner, shown):
    assert excerpt(BODY, pointer, inner) == shown


@pytest.mark.parametrize(
    ("holder", "name"),
    [
        (["tool", "--password", "Otter!42", "a", "b", 7], 5),
        ({"name": "API_TOKEN", "value": "Otter!42", "a": 1, "b": 2, "c": "x"}, "c"),
    ],
)
def test_a_secret_is_masked_though_its_name_is_not_shown(holder, name):
    shown = excerpt({"holder": holder}, f"/holder/{name}")
    assert "[redacted" in shown and "Otter" not in shown
