"""Spans, scripted after what the instrumentation libraries write."""

import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from inspector import api
from inspector.exporters.otlp import as_protobuf
from inspector.rules.session import Session
from tests.importers.reading import read
from tests.rules.wire import (
    HI,
    VERTEX,
    chat,
    chat_calls,
    completion,
    exchanges,
    gemini,
    tool_call,
    tool_message,
)


def span(attributes, id="1", **fields):
    pairs = [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()]
    return {
        "traceId": "t",
        "spanId": id,
        "startTimeUnixNano": id + "0" * 18,
        "attributes": pairs,
        **fields,
    }


def document(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def session_of(text):
    found, problems = read(text)
    assert problems == []
    return Session.of(found)


def rules(session):
    return [each.rule for each in session.findings if each.severity != "note"]


ASKED = {"role": "user", "parts": [{"type": "text", "content": "Hi"}]}
CALLED = {
    "role": "assistant",
    "parts": [{"type": "tool_call", "id": "c1", "name": "f", "arguments": {}}],
}
SCHEMA = {"type": "object", "required": ["when"]}


def returned(id):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": 2}]}


def gen_ai(*messages, output=None):
    fields = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(messages)}
    return fields | ({"gen_ai.output.messages": json.dumps([output])} if output else {})


def flattened(prefix, wrapper, call, id):
    fields = {"0.role": "user", "0.content": "Hi", "1.role": "assistant", "2.role": "tool"}
    fields |= {"2.tool_call_id": id, "2.content": "2", f"1.tool_calls.0.{call}id": "c1"}
    fields[f"1.tool_calls.0.{call}{call and 'function.'}name"] = "f"
    return {f"{prefix}.{key[:2]}{wrapper}{key[2:]}": value for key, value in fields.items()}


def conventions(id):
    yield gen_ai(ASKED, CALLED, returned(id))
    yield gen_ai(ASKED, CALLED, returned(id)) | {"gen_ai.provider.name": "anthropic"}
    yield gen_ai(ASKED, CALLED, returned(id)) | {"gen_ai.provider.name": "aws.bedrock"}
    yield flattened("llm.input_messages", "message.", "tool_call.", id)
    yield flattened("gen_ai.prompt", "", "", id)
    sent = {"messages": [HI, chat_calls(tool_call()), tool_message(id)]}
    yield {"llm.input_messages.0.message.role": "user", "input.value": json.dumps(sent)}


@pytest.mark.parametrize(
    ("good", "bad"), list(zip(conventions("c1"), conventions("c2"), strict=True))
)
def test_each_convention(good, bad):
    assert [rules(session_of(document(span(each)))) for each in (good, bad)] == [
        [],
        ["orphan-result"],
    ]


def test_a_collectors_lines_in_any_order_and_an_input_that_only_goes_on():
    tools = {"gen_ai.tool.definitions": json.dumps([{"name": "f", "parameters": SCHEMA}])}
    first, second = span(gen_ai(ASKED, output=CALLED) | tools), span(gen_ai(returned("c1")), "2")
    session = session_of(document(second) + document(first))
    assert ([t.step.depth for t in session.turns], rules(session)) == ([1, 3], ["arguments-schema"])


def test_spans_in_a_bug_report():
    assert rules(
        session_of(f"See:\n```json\n{document(span(gen_ai(ASKED, returned('c1'))))}```")
    ) == ["orphan-result"]


def test_a_result_whose_call_the_provider_may_hold_is_no_orphan():
    assert rules(session_of(document(span(gen_ai(returned("c1"), output=ASKED))))) == []


def test_a_frameworks_span_and_its_sdks_are_one_turn():
    inner = span(
        gen_ai(ASKED), "2", parentSpanId="1", status={"code": 2, "message": "Error code: 429 - No"}
    )
    [turn] = session_of(document(span(gen_ai(ASKED)), inner)).turns
    assert (turn.exchange.status, turn.reply.error.message) == (429, "No")


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({"gen_ai.operation.name": "chat"}, "hold no messages. Turn the capture of content on"),
        ({"http.route": "/"}, "no span of a model call"),
        ({"gen_ai.input.messages": '[{"role": "us'}, "are cut off or unreadable"),
    ],
)
def test_a_refusal_says_what_to_do(attributes, said):
    found, [problem] = read(document(span(attributes)))
    assert (found, said in problem) == ([], True)


def exported(*turns):
    return api.export(Session.of(exchanges(*turns)), "otlp")


@pytest.mark.parametrize("called", [[chat_calls(tool_call("call_0123456789"))], []])
def test_our_own_export_reads_back_with_or_without_its_fault(called):
    first = chat(reply=completion(tool_call("call_0123456789")))
    session = session_of(exported(first, chat(HI, *called, tool_message("call_0123456789"))))
    assert (session.turns[1].step.depth, rules(session)) == (
        (3, []) if called else (2, ["orphan-result"])
    )


@pytest.mark.parametrize(
    ("turn", "name", "port"),
    [
        (chat(host="https://api.groq.com"), "groq", "443"),
        (chat(host="https://api.mistral.ai:8443"), "mistral_ai", "8443"),
        (gemini(host=VERTEX + "/google"), "gcp.vertex_ai", "443"),
        (
            {
                "url": "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/invoke",
                "request": {"anthropic_version": "1", "messages": [HI]},
            },
            "aws.bedrock",
            "443",
        ),
    ],
)
def test_the_export_names_the_service(turn, name, port):
    [own] = json.loads(exported(turn))["resourceSpans"][0]["scopeSpans"][0]["spans"]
    fields = {each["key"]: next(iter(each["value"].values())) for each in own["attributes"]}
    assert (fields["gen_ai.provider.name"], fields["server.port"]) == (name, port)


def test_the_system_prompt_crosses_both_ways_and_as_protobuf():
    text = exported(chat({"role": "system", "content": "Be brief."}, HI))
    assert session_of(text).turns[0].request.system_text == "Be brief."
    [sent] = (
        ExportTraceServiceRequest.FromString(as_protobuf(text))
        .resource_spans[0]
        .scope_spans[0]
        .spans
    )
    assert f'"traceId":"{sent.trace_id.hex()}"' in text


def test_a_call_made_inside_another_calls_span_is_a_turn_of_its_own():
    spans = span(gen_ai(ASKED, CALLED, ASKED)), span(gen_ai(ASKED), "2", parentSpanId="1")
    ended = [each | {"endTimeUnixNano": each["startTimeUnixNano"]} for each in spans]
    assert len(session_of(document(*ended)).turns) == 2


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "gen_ai.prompt.0.role": "assistant",
            "gen_ai.prompt.0.content": '[{"type": "tool_use", "id": "t", "name": "f"}]',
            "gen_ai.prompt.1.role": "user",
            "gen_ai.prompt.1.content": "Hi",
        },
        gen_ai({"role": "assistant", "content": [{"toolUse": {"toolUseId": "t"}}]}, ASKED),
        {"ai.prompt.messages": json.dumps([CALLED, ASKED])},
    ],
)
def test_a_call_is_seen_in_whatever_form_the_span_has_it(attributes):
    assert rules(session_of(document(span(attributes)))) == ["missing-result"]
