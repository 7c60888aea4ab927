from types import SimpleNamespace

import pytest

from inspector.exporters.excerpt import excerpt
from inspector.model.pointer import resolve

BODY = {"list": list(range(9)), "text": '{"a":1,"b":2}'}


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
    nodes = SimpleNamespace(resolve=lambda _side, at: resolve(BODY, at))
    lines = excerpt(nodes, SimpleNamespace(side="request", pointer=pointer, inner=inner))
    assert "|".join(f">{line}" if blamed else line for line, blamed in lines) == shown
