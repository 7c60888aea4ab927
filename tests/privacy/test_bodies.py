"""What anonymizing keeps of a body, field by field."""

import json

import pytest

from inspector.privacy.anonymize import anonymize
from inspector.rules.session import Session
from tests.privacy.samples import CHAT, MESSAGES, RESPONSES, assistant, exchange, sent, user

CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "zq_called"}
TOOLS = [{"type": "function", "name": "zq_declared"}]


def anonymous(request, reply=b"", url=RESPONSES, status=200):
    session = Session.of([exchange(request, reply, url, status)], check=False)
    return anonymize(session.turns)[0]


def probed(node):
    """The node as anonymized in a request that has a model, a tool and a call."""
    request = {"model": "zq-model", "tools": TOOLS, "input": [CALL], "extra": node}
    return sent(anonymous(request))["extra"]


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ("type role stop_reason finishReason function_call summary context scope keep", "auto"),
        ("id call_id responseId conversation", "c1"),
        ("name tool_name toolset_name namespace tools tool_choice toolType", "zq_called"),
        ("name allowedFunctionNames allowed_function_names", "zq_declared"),
        ("model modelVersion model_version agent", "zq-model"),
        ("index max_tokens totalTokenCount thinkingBudget created_at max_uses top_p n", 7771),
        ("code status finishReason mode", 404),
        ("store", False),
    ],
)
def test_a_value_stays_only_in_a_field_of_its_role(keys, value):
    node = dict.fromkeys(keys.split(), value)
    assert probed(node) == node
    assert probed({"title": value}) == {"title": {str: "text-1", int: 1, bool: False}[type(value)]}


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (
            dict.fromkeys(["type", "id", "name", "model"], "ann"),
            dict.fromkeys(["type", "id", "name", "model"], "text-1"),
        ),
        ({"code": 600, "status": -1, "mode": 2.5}, {"code": 3, "status": -1, "mode": 2.5}),
        ({"zelda": {"type": "text"}}, {"text-1": {}}),
        ({"stop": ["a", "b"], "index": [7, 8]}, {"stop": ["text-1", "text-2"], "index": []}),
        ({"logprobs": [{"type": "text"}], "logit_bias": {}}, {"logprobs": [], "logit_bias": {}}),
        ({"signature": "a", "data": "a"}, {"signature": "dGV4dC0x", "data": "dGV4dC0x"}),
        ({"metadata": {"type": "text"}}, {"metadata": {"type": "text-1"}}),
        ({"arguments": '{"path": 70}'}, {"arguments": '{"path":1}'}),
        ({"stringValue": "a b", "action": "70"}, {"stringValue": "text-1", "action": "text-2"}),
        (
            {"type": "tool_use", "input": {"type": "text"}},
            {"type": "tool_use", "input": {"type": "text-1"}},
        ),
        ({"input": {"type": "text"}}, {"input": {"type": "text"}}),
        (
            {"type": "arguments", "delta": "[70]", "text": "[70]"},
            {"type": "arguments", "delta": "[1]", "text": "text-1"},
        ),
        ({"delta": "[70]"}, {"delta": "text-1"}),
        ({"content": {"status": "completed"}}, {"content": {"status": "text-1"}}),
        (
            {"content": {"role": "user"}, "data": {"id": "c1"}},
            {"content": {"role": "user"}, "data": {"id": "c1"}},
        ),
        (
            {"json_schema": {"schema": {"pattern": "a"}}},
            {"json_schema": {"schema": {"pattern": ".*"}}},
        ),
        ({"schema": "a"}, {"schema": "text-1"}),
        ({"jsonPath": "$.path[2].ann"}, {"jsonPath": "$.path[2].text-1"}),
        ({"name": "zq_de", "title": "zq_de"}, {"name": "zq_de", "title": "text-1"}),
        ({"type": "file", "name": "zq_de"}, {"type": "file", "name": "text-1"}),
        ({"message": "not found", "code": "would"}, {"message": "text-1", "code": "text-2"}),
    ],
)
def test_what_is_not_of_its_fields_form_is_replaced(node, expected):
    assert probed(node) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a", "text-1"),
        ({"type": "refund", "n": 7}, {"output": "text-1"}),
        ({"error": "a"}, {"error": "text-1"}),
        ([{"type": "text"}, {"n": 7}], ["text-1"]),
        ([{"type": "text", "text": "a"}], [{"type": "text", "text": "text-1"}]),
    ],
)
def test_a_results_own_data_is_replaced_whole(content, expected):
    assert probed({"role": "tool", "content": content}) == {"role": "tool", "content": expected}


def test_a_function_response_keeps_only_its_parts():
    parts = [{"text": ""}]
    assert probed({"functionResponse": {"response": {"n": 7}, "parts": parts}}) == {
        "functionResponse": {"response": {"output": "text-1"}, "parts": parts}
    }


def test_ids_and_names_stay_wherever_a_dialect_reads_them():
    request = {
        "previous_response_id": "zq1",
        "tool_choice": {"type": "function", "name": "zq2"},
        "input": [
            {"type": "message", "id": "zq3", "role": "user", "content": ""},
            {"type": "reasoning", "id": "zq4"},
            {"type": "function_call_output", "call_id": "zq5", "output": ""},
        ],
    }
    reasoning = {"type": "reasoning", "id": "zq8"}
    reply = {"id": "zq6", "model": "zq7", "output": [reasoning, CALL | {"call_id": "zq9"}]}
    after = anonymous(request, reply)
    assert (sent(after), json.loads(after.response)) == (request, reply)


def test_a_piece_of_a_name_stays_only_if_it_is_declared():
    request = {"tools": TOOLS, "input": [], "extra": [{"name": "zq_de"}, {"name": "ann"}]}
    assert sent(anonymous(request))["extra"] == [{"name": "zq_de"}, {"name": "text-1"}]


def test_a_call_that_is_only_in_a_reply_keeps_its_id_and_name():
    reply = {"content": [{"type": "tool_use", "id": "zq1", "name": "zq2"}]}
    assert json.loads(anonymous({"messages": []}, reply, MESSAGES).response) == reply


def test_a_malformed_name_or_id_is_replaced_by_a_malformed_one():
    call = {"type": "tool_use", "id": "a b", "name": "c/d"}
    after = anonymous({"messages": [assistant([call])]}, url=MESSAGES)
    assert sent(after) == {"messages": [assistant([call | {"id": "text 1", "name": "text 2"}])]}


def test_an_error_keeps_its_code_and_the_names_that_stay_anyway():
    calls = [
        {"id": "zq1", "function": {"name": "zq2"}},
        {"id": "zq'3", "function": {"name": "zq$4"}},
    ]
    schema = {"properties": {"zq5": {}}}
    request = {
        "model": "zq6",
        "messages": [user("user"), {"role": "assistant", "tool_calls": calls}],
        "tools": [{"type": "function", "function": {"name": "zq7", "parameters": schema}}],
    }
    said = "zq1 zq2 zq5 zq6 zq7 'user' 'tool_calls' messages.0.zq5 not zq$4 or zq8"
    error = {"message": said, "code": "would_fail", "type": "zelda", "title": "would"}
    after = anonymous(request, {"error": error}, CHAT, 400)
    assert json.loads(after.response)["error"] == {
        "message": "zq1 zq2 zq5 zq6 zq7 'user' 'tool_calls' messages.0.zq5 not … or …",
        "code": "would_fail",
        "type": "text-4",
        "title": "text-5",
    }
