import json

from inspector import api
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange, Failure
from inspector.rules.session import Session
from tests.exporters import samples


def entry(**fields):
    request = BodyPool().split(json.dumps(samples.ASK).encode())
    session = Session.of([Exchange(request=request, status=200, **fields)])
    return json.loads(api.export(session, "har"))["log"]["entries"][0]


def test_a_bare_request_gets_its_providers_url_and_binary_is_base64():
    written = entry(received=b"\xff", failure=Failure("upstream-closed", "reset"))
    assert written["request"]["url"] == "https://api.anthropic.com/v1/messages"
    assert written["response"]["_error"] == "reset"
    content = written["response"]["content"]
    assert (content["text"], content["encoding"]) == ("/w==", "base64")


def test_text_beyond_ascii_is_given_a_charset():
    def kinds(body):
        headers = (":status", "200"), ("content-type", "text/plain")
        response = entry(received=body.encode(), response_headers=headers)["response"]
        return [header["value"] for header in response["headers"]]

    assert (kinds("o"), kinds("ø")) == (["text/plain"], ["text/plain; charset=utf-8"])
