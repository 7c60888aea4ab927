"""`--anonymize` keeps only what docs/export.md lists, and still shows the mistake."""

import json
import random
import re
from base64 import b64encode
from itertools import count

import pytest

from inspector import api
from inspector.dialects import DIALECTS
from inspector.exporters import EXPORTERS
from inspector.exporters.sharing import Options, prepare
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Result, Tool
from inspector.model.exchange import Edit, Exchange, Failure
from inspector.model.pointer import child
from inspector.privacy.anonymize import anonymize
from inspector.rules.session import Session
from tests.privacy.samples import CHAT, GEMINI, exchange, reopened, sent, sse, user
from tests.support.traffic import analyse, loop, problems
from tests.support.wire import WIRE

MARKER = re.compile(r"zq[a-j]{5}", re.IGNORECASE)
KEPT_AT = re.compile(
    r"/(model|modelVersion|responseId|previous_\w+_id|(tool_)?(call|use)_id|item_id)$"
    r"|^(/\d+)?(/(message|response|interaction))?/id$"
    r"|/(tool_calls/\d+(/function)?|content/\d+|content_block|functionCall|functionResponse|item|step"
    r"|(input|output|steps|tools|functionDeclarations)/\d+(/function)?|tool_choice)/(id|name)$"
    r"|/properties/[^/]+$|/(toolSpec|toolUse|toolResult)/(name|toolUseId)$"
)
"""Ids, and the names of models, tools and declared parameters."""


def turns_of(*arguments, **fields):
    return Session.of([exchange(*arguments, **fields)], check=False).turns


def test_an_exchange_keeps_its_structure_and_nothing_else():
    headers = (("content-type", "application/json"), ("x-note", "zelda"))
    turns = turns_of(
        {"model": "zq", "seed": 70, "messages": [{"role": "system", "content": "a"}, user("b")]},
        {"choices": [{"message": {"content": "b"}}], "usage": {"total_tokens": 70}},
        f"{CHAT}?zelda=1",
        request_headers=headers,
        response_headers=headers,
        failure=Failure("upstream-closed", "zelda.test hung up"),
        edits=(Edit("request", b"zelda"),),
    )
    [after] = anonymize(turns)
    messages = [{"role": "system", "content": "text-2"}, user("text-1")]
    assert sent(after) == {"model": "zq", "seed": 1, "messages": messages}
    assert (
        after.response
        == b'{"choices":[{"message":{"content":"text-1"}}],"usage":{"total_tokens":70}}'
    )
    assert (after.url, after.request_headers, after.response_headers) == (
        CHAT,
        headers[:1],
        headers[:1],
    )
    assert (after.failure.detail, after.edits) == ("the exchange broke: upstream-closed", ())


def test_a_broken_request_stays_broken():
    [after] = anonymize(turns_of(b'{"messages": [zelda'))
    assert (bytes(after.request), after.failure) == (b'{"text-2": [x', None)


@pytest.mark.parametrize(
    ("url", "status", "reply", "anonymous"),
    [
        (CHAT, 200, b"", b""),
        (CHAT, 502, b"zelda is unavailable", "… is unavailable".encode()),
        (
            CHAT,
            200,
            sse({"text": "a"}, {"text": "b"}, b"[DONE]"),
            sse({"text": ""}, {"text": "text-1"}, b"[DONE]"),
        ),
        (
            CHAT,
            200,
            b"event: ping\ndata: {}\n\nevent: zelda\ndata: {}",
            b"event: ping\ndata: {}\n\ndata: {}",
        ),
        (CHAT, 200, sse({}, b"zelda"), sse({}, b"{")),
        (
            CHAT,
            200,
            b'data: {"text":"a"}\ndata: [DONE]\n\n',
            b'data: {"text":"text-1"}\ndata: [DONE]\n\n',
        ),
        (GEMINI, 200, b'[{"text":"a"},{}]\n', b'[{"text":"text-1"},\n{}]'),
        (GEMINI, 200, b'[{"text":"a"}', b'[{"text":"text-1"}'),
    ],
)
def test_a_reply_keeps_its_framing_and_its_faults(url, status, reply, anonymous):
    assert anonymize(turns_of({"stream": True}, reply, url, status))[0].response == anonymous


def test_an_error_loses_what_it_echoes_of_turns_that_were_minimized_away():
    turns = turns_of({"messages": []}, {"error": "quokka: account was denied"}, status=400)
    whole = turns_of({"messages": [user("the account was denied")]})
    assert anonymize(turns)[0].response.decode() == '{"error":"…: account was denied"}'
    [after] = anonymize(turns, whole=whole, error_phrases=["quokka"])
    assert after.response.decode() == '{"error":"quokka: …"}'


class Marker:
    """Puts a marker of its own in each string and key, or in a seeded share of them."""

    def __init__(self, seed):
        self.places, self._numbers = {}, count()
        self._random, self._share = random.Random(seed), 1 if seed == 0 else 0.25
        self._only_values = seed == 0

    def text(self, text, at):
        if self._random.random() >= self._share:
            return text
        marker = "zq" + f"{next(self._numbers) * 37_579 % 100_000:05}".translate(
            str.maketrans("0123456789", "abcdefghij")
        )
        self.places[marker] = at
        forms = f"{text}{marker}", f"{marker}{text}", f"{text} {marker}", f"data:{marker},{text}"
        return self._random.choice(forms)

    def node(self, node, at=""):
        if type(node) is list:
            return [self.node(item, child(at, n)) for n, item in enumerate(node)]
        if type(node) is not dict:
            return self.text(node, at) if type(node) is str else node
        marked = {}
        for key, item in node.items():
            renames = not self._only_values and self._random.random() < 0.2 and key != "model"
            marked[self.text(key, child(at, key)) if renames else key] = self.node(
                item, child(at, key)
            )
        extra = self.text("extra", at + "/extra key")
        is_declaration = at.endswith("/properties")
        return marked if is_declaration else marked | {extra: {"name": self.text("n", "extra")}}


def marked_session(dialect, seed):
    marker, pool, made = Marker(seed), BodyPool(), []
    for url, request, status, reply in WIRE[dialect]:
        events = [marker.node(event) for event in reply] if type(reply) is list else None
        body = (
            "".join(
                f": {marker.text('c', 'comment')}\nevent: {marker.text('e', 'event')}\n"
                f"id: {marker.text('i', 'id')}\ndata: {json.dumps(event)}\n\n"
                for event in events
            )
            if events
            else json.dumps(marker.node(reply))
        )
        origin, path = url[: url.index("/", 8)], url[url.index("/", 8) :]
        origin = (
            origin if seed % 2 else f"https://{marker.text('h', 'host')[-7:].strip(',: ')}.test"
        )
        names = "user-agent", "anthropic-beta", "content-type", "x-" + marker.text("h", "name")
        headers = tuple((name, marker.text("v", "header")) for name in names)
        made.append(
            Exchange(
                url=f"{origin}/{marker.text('g', 'path')}{path}?q={marker.text('q', 'query')}",
                request_headers=headers,
                request=pool.split(json.dumps(marker.node(request)).encode()),
                status=status,
                response_headers=headers,
                received=body.encode(),
            )
        )
    return Session.of(made), marker.places


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_marker_survives_outside_the_documented_list(dialect, seed):
    session, places = marked_session(dialect, seed)
    assert len(session.turns) == len(WIRE[dialect]) and len(places) > 10
    other = "gemini" if dialect == "anthropic" else "anthropic"
    choices = [{}, {"dialect": other}]
    if seed < 3:
        choices.append({"minimize": True})
    for name, options in ((name, options) for name in EXPORTERS for options in choices):
        text = api.export(session, name, anonymize=True, **options)
        leaked = {places[marker.lower()] for marker in MARKER.findall(text)}
        assert [at for at in leaked if not KEPT_AT.search(at)] == [], (name, options)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_wire_samples_keep_their_findings_and_lose_their_figures(dialect):
    def recorded(url, request, status, reply):
        events = "".join(f"data: {json.dumps(event)}\n\n" for event in reply)
        body = events if type(reply) is list else json.dumps(reply)
        request = BodyPool().split(json.dumps(request).encode())
        return Exchange(url=url, request=request, status=status, received=body.encode())

    before = Session.of(recorded(*each) for each in WIRE[dialect])
    after = prepare(before.exchanges, Options(anonymize=True)).session
    assert [(f.rule, f.turn, f.pointer) for f in after.findings] == [
        (f.rule, f.turn, f.pointer) for f in before.findings
    ]
    text = api.export(after, "har").lower()
    assert not [x for x in ("zelda", "77710", b64encode(b"Zelda").decode().lower()) if x in text]


def reading(arguments, schema):
    tool = Tool(name="read", description="Reads.", schema=schema)
    return loop("anthropic", [[Call("call_1", "read", arguments)]], tools=[tool])


@pytest.mark.parametrize("key", ["path", "filePath", "filename", "file_pth", "fiel_path"])
def test_a_mistaken_parameter_keeps_its_name_and_a_key_that_is_data_does_not(key, tmp_path):
    schema = {
        "type": "object",
        "properties": {"file_path": {"type": "string"}, "owners": {"type": "object"}},
        "additionalProperties": False,
    }
    turns = reading({key: "a.py", "owners": {"zelda": 1}}, schema)
    trace = api.export(analyse(turns), anonymize=True)
    assert [f.pointer for f in problems(reopened(trace, tmp_path))] == [f"/content/0/input/{key}"]
    assert "zelda" not in trace


@pytest.mark.parametrize("limit", [{"pattern": "^zelda"}, {"maxLength": 8}, {"minLength": 8}])
def test_a_broken_constraint_stays_broken_for_that_value_alone(limit, tmp_path):
    good, bad = "zelda-ok", "link" if "maxLength" not in limit else "zelda-too-long"
    schema = {"type": "object", "properties": {"a": limit, "b": limit}}
    trace = api.export(analyse(reading({"a": good, "b": bad}, schema)), anonymize=True)
    assert [f.pointer for f in problems(reopened(trace, tmp_path))] == ["/content/0/input/b"]
    assert "zelda" not in trace


@pytest.mark.parametrize("minimize", [False, True])
def test_an_error_keeps_its_wording_and_loses_what_it_echoes(minimize):
    turns = loop("anthropic", prompt="the account was denied credit after 77710 tries")[:2]
    turns[1].history[2]["content"][0]["tool_use_id"] = "call_wrong"
    wording = (
        "messages.2.content.0: unexpected `tool_use_id` found in `tool_result` blocks: call_wrong"
    )
    echo = " Got: account was denied credit, 'billing' for Zelda at 77710 https://a.test/x"
    turns[1].history[1]["content"][0]["input"] = {"city": "billing"}
    turns[1].status, turns[1].reply = 400, {"type": "error", "error": {"message": wording + echo}}
    trace = json.loads(api.export(analyse(turns), anonymize=True, minimize=minimize))
    assert trace["turns"][-1]["error"] == wording + " Got: …, '…' for … at …"


def test_a_results_own_fields_are_no_structure():
    result = Result("call_1", "read", ())
    turns = loop(
        "anthropic", [[Call("call_1", "get_weather", {"city": "a"})]], results={"call_1": result}
    )
    block = {"type": "document", "name": "zelda.pdf", "id": "zelda", "source": {"type": "file"}}
    turns[1].history[2]["content"][0]["content"] = [block]
    assert "zelda" not in api.export(analyse(turns), anonymize=True)


@pytest.mark.parametrize("role", ["user", "function"])
def test_a_users_object_in_place_of_a_text_is_no_structure(role):
    own = {"account_number": 7771077710, "status": "blocked", "created_at": 7771077711}
    turns = loop("openai-chat")[:1]
    turns[0].history.append({"role": role, "content": own})
    turns[0].request["account_number"] = 7771077712
    turns[0].status, turns[0].reply = 422, {"detail": [{"msg": "length 1", "input": own}]}
    trace = api.export(analyse(turns), anonymize=True)
    assert "77710" not in trace and "blocked" not in trace
