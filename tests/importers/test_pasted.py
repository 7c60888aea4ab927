"""Text as people paste it. All of it is scripted, after what the libraries really print."""

import json
import pprint

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.importers.pasted import curl
from inspector.importers.pasted.literals import literal_at
from inspector.rules.session import Session
from tests.importers.reading import read

HI = {"role": "user", "content": "It's me"}
CHAT = [HI, {"role": "tool", "tool_call_id": "call_1", "content": "2"}]
HISTORIES = {
    "openai-chat": CHAT,
    "openai-responses": [HI, {"type": "function_call_output", "call_id": "call_1", "output": "2"}],
    "anthropic": [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1"}]}],
    "gemini": [{"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {}}}]}],
    "bedrock-converse": [
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "t", "content": [{"text": "2"}]}}],
        }
    ],
}
BODY = {"model": "gpt-4.1", "messages": CHAT}
URL = "https://api.openai.com/v1/chat/completions"
SAID = "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
ERROR = {"error": {"message": SAID}}
KEY = "Zq7Lm2Xw9Rt4Zq7Lm2Xw9Rt4"
JSON = json.dumps(BODY)


def session_of(text):
    exchanges, problems = read(text)
    assert problems == []
    return Session.of(exchanges)


def errors(text):
    return [each.rule for each in session_of(text).findings if each.severity != "note"]


@pytest.mark.parametrize("dialect", HISTORIES)
@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        repr,
        lambda h: pprint.pformat(h, width=20),
        lambda h: f"See:\n```\n{h}\n```\nOdd.",
    ],
)
def test_a_bare_history_in_any_dialect(dialect, write):
    session = session_of(write(HISTORIES[dialect]))
    [turn] = session.turns
    assert (turn.dialect.name, turn.exchange.rebuilt.lacks) == (
        dialect,
        ("declarations", "settings"),
    )
    assert [each.rule for each in session.findings] == ["orphan-result"]


@pytest.mark.parametrize(
    "command",
    [
        f"curl {URL} \\\n  -H 'Authorization: Bearer {KEY}' \\\n  -d '"
        + JSON.replace("'", "'\\''")
        + "'",
        f"$ curl -X POST '{URL}' --data-raw $'" + JSON.replace("'", "\\'") + "' | jq .",
        f'curl --url={URL} --json "' + JSON.replace('"', '\\"') + '"',
        f'curl ^"{URL}^" ^\n  --data-raw ^"' + JSON.replace('"', '^\\^"').replace("{", "^{") + '^"',
        f'curl -sS "${{UPSTREAM:-https://api.openai.com}}"/v1/chat/completions '
        f"--data-binary @- <<'END'\n{JSON}\nEND",
    ],
    ids=["docs", "browser", "double quotes", "cmd", "our own"],
)
def test_a_curl_command_gives_the_exact_request(command):
    [exchange], problems = read(command.replace("\n", "\r\n"))
    assert (exchange.url, bytes(exchange.request).strip(), problems) == (URL, JSON.encode(), [])
    assert exchange.rebuilt is None and KEY not in str(exchange)


def test_a_host_in_a_variable_is_not_taken_for_the_vendor():
    [turn] = session_of("""curl $BASE/v1/chat/completions -d '{"messages": []}'""").turns
    assert not turn.on_vendor_host


@pytest.mark.parametrize(
    "text",
    [
        f"Error code: 400 - {ERROR}\n\nI sent:\n{JSON}",
        f"{JSON}\nopenai.BadRequestError: Error code: 400 - {SAID}",
        f"web-1  | \x1b[32m[12:00 - DEBUG]\x1b[0m Request options: "
        "{'url': '/chat/completions', 'timeout': Timeout(connect=5.0), "
        f"'hook': <function f.<locals>.g at 0x1>, 'json_data': {BODY}}}\n"
        f'web-1  | HTTP Request: POST {URL} "HTTP/1.1 400 Bad Request"\n{SAID}',
        f"curl -X POST \\\n{URL} \\\n-H 'REDACTED' \\\n-d '{BODY}'\n"
        f"RAW RESPONSE: status 400 {json.dumps(ERROR)}",
        f"with params: {{'body': {JSON.encode()}, 'url': '{URL}'}}\nHTTP/1.1\" 400 9\n"
        f"An error occurred (400) when calling the Converse operation: {SAID}",
        json.dumps(
            {
                "url": URL,
                "requestBodyValues": BODY,
                "statusCode": 400,
                "responseBody": json.dumps(ERROR),
            }
        ),
        f"APICallError: No\n    at f (a.js:1:1) {{\n  cause: undefined,\n  url: '{URL}',\n"
        "  requestBodyValues: {\n    model: 'gpt-4.1',\n    user: undefined,\n    messages: [\n"
        "      { role: 'user', content: `It's \"me\"\\n` +\n 'again' },\n"
        "      { role: 'tool', tool_call_id: 'call_1', content: '2' }\n"
        "    ],\n    tools: [ [Object] ]\n  },\n"
        f'  statusCode: 400,\n  data: {{ error: {{ message: "{SAID}" }} }},\n'
        "  [Symbol(vercel.ai.error)]: true\n}",
    ],
    ids=["issue", "traceback", "sdk log", "litellm", "botocore", "ai sdk", "node"],
)
def test_an_error_is_joined_to_the_request_beside_it(text):
    session = session_of(text)
    orphan, refusal = session.findings
    assert (orphan.rule, refusal.follows_from, session.turns[0].exchange.status) == (
        "orphan-result",
        orphan,
        400,
    )


CALL = {"name": "f", "args": {}, "id": "call_1"}


def langchain(result_id):
    kinds = {"human": {"content": "Hi"}, "ai": {"content": "", "tool_calls": [CALL]}}
    kinds["tool"] = {"content": "2", "tool_call_id": result_id, "id": "own"}
    classes = dict(zip(kinds, ("HumanMessage", "AIMessage", "ToolMessage"), strict=True))
    yield json.dumps([{"lc": 1, "id": ["x", classes[k]], "kwargs": v} for k, v in kinds.items()])
    yield json.dumps([{"type": k, "data": v} for k, v in kinds.items()])
    yield json.dumps({"messages": [v | {"type": k} for k, v in kinds.items()]})
    yield (
        f"{{'messages': [HumanMessage('Hi'), AIMessage(content='', tool_calls=[{CALL}]), "
        f"ToolMessage(content='2', tool_call_id='{result_id}')]}}"
    )
    call = {"type": "tool-call", "toolCallId": "call_1", "toolName": "f", "input": {}}
    result = {
        "type": "tool-result",
        "toolCallId": result_id,
        "output": {"type": "json", "value": 2},
    }
    yield json.dumps(
        [HI, {"role": "assistant", "content": [call]}, {"role": "tool", "content": [result]}]
    )
    yield (
        f"[{HI}, ChatCompletionMessage(content=None, role='assistant', tool_calls=["
        "ToolCall(id='call_1', function=Function(arguments='{}', name='f'), type='function')]), "
        f"{{'role': 'tool', 'tool_call_id': '{result_id}', 'content': '2'}}]"
    )


@pytest.mark.parametrize(
    ("good", "bad"), list(zip(langchain("call_1"), langchain("call_2"), strict=True))
)
def test_a_frameworks_messages_and_an_sdks_objects(good, bad):
    assert (errors(good), errors(bad)) == ([], ["orphan-result"])


def test_a_history_that_ends_in_a_call_may_not_have_been_sent():
    history = [
        HI,
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}],
        },
    ]
    refused = f"{history}\nAPI Error: `tool_use` ids were found without `tool_result` blocks"
    severities = [session_of(text).findings[0].severity for text in (repr(history), refused)]
    assert severities == ["warning", "error"]


def test_the_arguments_of_a_call_lose_the_clients_own():
    [exchange], _ = read(
        f"completion(model='m', messages={CHAT}, tools=TOOLS, extra_headers={{'k': '{KEY}'}})"
    )
    assert json.loads(bytes(exchange.request)) == {"model": "m", "messages": CHAT}
    assert exchange.rebuilt.lacks == ("declarations", "settings")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"[{HI}, ..., {CHAT[1]}]", "its messages are abbreviated"),
        ("{ model: 'm', messages: [ [Object], [Object] ] }", "its messages are abbreviated"),
        (repr(CHAT)[:-9], "its messages are abbreviated"),
        (f"BadRequestError: {SAID}", "The error fits the rule orphan-result. A result answers no"),
        ("RateLimitError: Error code: 429 - slow down", "The error's cause is rate-limit."),
        (f"curl {URL} -d @body.json", "takes the body from a file"),
        (repr(HI), "it holds one message"),
        ("KeyError: 'content'\n[1, 2]", "it is text with no request in it"),
        ('[{"role": "user", "parts": [{"type": "tool-f", "state": "done"}]}]', "not understood"),
    ],
)
def test_a_refusal_says_what_was_recognized(text, said):
    exchanges, [problem] = read(text)
    assert (exchanges, said in problem) == ([], True)


def test_nothing_is_run(tmp_path):
    mark = tmp_path / "ran"
    read(f"[{HI}, open('{mark}', 'w')]")
    read(f'curl {URL} -d "$(touch {mark})"')
    assert not mark.exists()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(min_size=1), inner),
    max_leaves=12,
)


@given(st.lists(VALUES), st.sampled_from([repr, json.dumps, lambda v: pprint.pformat(v, width=9)]))
def test_a_printed_value_reads_back(value, write):
    text = write(value)
    assert literal_at(text + " and so on", 0) == (value, len(text), True)


PIECES = [*"{}[](),:='\"`\\\n <>^", "curl ", "-d ", "...", "role", "messages", "Error: 400 ", "a("]


@given(st.lists(st.sampled_from([*PIECES, repr(HI), repr(CHAT), JSON, URL])).map("".join))
def test_any_text_gives_turns_or_a_reason(text):
    exchanges, problems = read(text)
    assert exchanges or problems
    assert curl.command_at("curl " + text, 0).end > 0
