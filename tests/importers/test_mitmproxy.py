from inspector.model.exchange import Failure
from tests.importers.reading import cuts_that_pass, read
from tests.importers.test_imports import tnetstring

REQUEST = {"scheme": b"http", "host": "a.test", "port": 81, "path": b"/u", "timestamp_start": 1.5}
RESPONSE = {"status_code": 200, "content": b"ok", "timestamp_start": 2.0, "timestamp_end": 2.5}
FLOW = tnetstring({"request": REQUEST, "response": RESPONSE, "error": {"msg": "reset"}})
NOT_HTTP = b"31:4:type;3:tcp;1:a;0:~1:b;4:true!}"


def test_the_fields_of_a_flow():
    [exchange], problems = read(NOT_HTTP + FLOW)
    assert (exchange.url, exchange.response, problems) == ("http://a.test:81/u", b"ok", [])
    assert (exchange.started, exchange.first_byte, exchange.duration) == (1.5, 0.5, 1.0)
    assert exchange.failure == Failure("upstream-closed", "reset")


def test_a_cut_passes_only_between_two_flows():
    assert cuts_that_pass(FLOW * 2) == [len(FLOW)]


def test_damage_is_named_and_the_rest_is_read():
    exchanges, problems = read(FLOW.replace(b"4:port", b"x:port") + FLOW + b"rubbish")
    assert len(exchanges) == 1
    assert problems == [
        "flow 1 is unreadable: it is not a tnetstring",
        "it is damaged from flow 3 on",
    ]
