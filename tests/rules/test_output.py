import json

import pytest

from inspector import api
from inspector.dialects import DIALECTS
from inspector.exporters.sharing import Options, prepare
from inspector.rules.session import Session
from inspector.translation.translate import Translator
from tests.rules.wire import (
    GEMINI_HI,
    HI,
    OBJECT,
    anthropic,
    assistant,
    call_output,
    candidate,
    chat,
    closed,
    exchanges,
    found,
    function,
    function_call,
    function_response,
    gemini,
    message,
    model_turn,
    response,
    responses,
    text,
    tool_result,
    tool_use,
    user,
)
from tests.support.translating import check_translation

COUNT = closed(n={"type": "integer"})


def asking(dialect, schema, said, **fields):
    if dialect == "chat":
        form = {
            "type": "json_schema",
            "json_schema": {"name": "a", "schema": schema, "strict": True},
        }
        reply = {
            "choices": [{"message": {"content": said}, "finish_reason": fields.pop("stop", "stop")}]
        }
        return chat(response_format=form, reply=reply)
    if dialect == "responses":
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": said}],
        }
        return responses(
            text={"format": {"type": "json_schema", "schema": schema, "strict": True}},
            reply=response(item),
        )
    if dialect == "anthropic":
        return anthropic(
            output_config={"format": {"type": "json_schema", "schema": schema}},
            reply=message(text(said), stop="end_turn"),
        )
    config = {"responseMimeType": "application/json", "responseJsonSchema": schema}
    return gemini(generationConfig=config, reply=candidate({"text": said}))


@pytest.mark.parametrize(
    ("dialect", "at", "schema_at"),
    [
        ("chat", "/choices/0/message/content", "/response_format/json_schema/schema"),
        ("responses", "/output/0/content/0/text", "/text/format/schema"),
        ("anthropic", "/content/0/text", "/output_config/format/schema"),
        ("gemini", "/candidates/0/content/parts/0/text", "/generationConfig/responseJsonSchema"),
    ],
)
def test_a_reply_is_held_to_the_requests_schema(dialect, at, schema_at):
    assert found(asking(dialect, COUNT, '{"n": 1}')) == []
    assert found(asking(dialect, COUNT, '{"n": "1"}')) == [
        f"turn 1 response error output-schema {at} inner /n",
        '  the reply at n: "1" is a string, but its type must be integer',
        f"  schema: {schema_at}/properties/n/type",
    ]
    assert "the reply is not JSON" in found(asking(dialect, COUNT, '```json\n{"n": 1}\n```'))[1]


@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic"])
def test_the_schema_is_held_to_strict_mode(dialect):
    assert (
        "error strict-open-object" in found(asking(dialect, OBJECT | {"properties": {}}, "{}"))[0]
    )


def test_a_reply_that_is_cut_off_says_so():
    assert found(asking("chat", COUNT, '{"n', stop="length"))[1:] == [
        "  the reply's JSON is cut off by the token limit",
        "  fix: Raise the token limit.",
    ]


def test_a_result_is_held_to_its_tools_output_schema():
    def turn(output):
        return responses(
            HI,
            function_call(),
            call_output(output=output),
            tools=[function(closed(), output_schema=COUNT)],
        )

    assert found(turn('{"n": 1}')) == []
    assert found(turn('{"n": 1.5}'))[::2] == [
        "turn 1 request warning result-schema /input/2/output inner /n",
        "  schema: /tools/0/output_schema/properties/n/type",
    ]


def test_geminis_result_may_be_wrapped_by_its_sdk():
    def turn(value):
        declared = {"name": "f", "description": "d", "response": {"type": "INTEGER"}}
        history = (
            GEMINI_HI,
            model_turn({"functionCall": {"name": "f"}}),
            function_response(response={"result": value}),
        )
        return gemini(*history, tools=[{"functionDeclarations": [declared]}])

    assert (found(turn(1)), len(found(turn("one")))) == ([], 3)


FAILED = assistant(tool_use()), user(tool_result(content="", is_error=True))


@pytest.mark.parametrize(
    ("turn", "target", "loss"),
    [
        (chat(HI, {"role": "assistant", "content": "Well,"}), "anthropic", "a user message"),
        (chat(HI, {"role": "assistant", "content": "\n"}, HI), "anthropic", "blank text"),
        (chat({"role": "user", "content": " "}), "bedrock-converse", "some words in a message"),
        (
            anthropic(HI, *FAILED, tools=[{"name": "f", "input_schema": OBJECT}]),
            "bedrock-converse",
            "some words in an empty",
        ),
        (chat(max_tokens=5), "openai-responses", "the token limit rises to 16"),
    ],
)
def test_a_translation_is_mended_where_it_would_be_refused(turn, target, loss):
    translated, losses = check_translation(Session.of(exchanges(turn)), DIALECTS[target])
    assert api.check(translated) == []
    assert any(each.what.startswith(loss) for each in losses)


@pytest.mark.parametrize(
    ("model", "count"),
    [("claude-sonnet-4-5", 0), ("claude-opus-4-6", 1), ("claude-sonnet-4-20250514", 0)],
)
def test_only_newer_models_refuse_a_prefill(model, count):
    assert len(found(anthropic(HI, assistant(text()), model=model))) == 2 * count


def test_anthropic_refuses_blank_text_and_an_empty_error():
    assert [line for line in found(anthropic(user(text(" ")), *FAILED)) if line[0] == " "][::2] == [
        "  this text is blank",
        "  this error result is empty",
    ]


def test_white_space_beside_words_is_taken():
    assert api.check(Session.of(exchanges(anthropic(user(text("\n"), text("Hi")))))) == []


def test_an_older_models_prefill_loses_the_space_at_its_end():
    [turn] = Session.of(exchanges(chat(HI, {"role": "assistant", "content": "Sure: "}))).turns
    sent = Translator(DIALECTS["anthropic"], "claude-sonnet-4-5").exchange(turn).request
    assert b'"Sure:"' in bytes(sent)


def test_a_format_may_be_one_of_a_list():
    formats = [{"type": "image"}, {"type": "text", "schema": COUNT}]
    request = DIALECTS["gemini-interactions"].read_request({"response_format": formats}, "")
    assert request.output.pointer == "/response_format/1/schema"


@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic", "gemini"])
@pytest.mark.parametrize(
    ("said", "keywords"), [('{"n":77}', []), ('{"n":"Zelda"}', ['"type": "integer"'])]
)
def test_anonymized_output_keeps_or_breaks_its_schema_as_before(dialect, said, keywords):
    after = prepare(exchanges(asking(dialect, COUNT, said)), Options(anonymize=True)).session
    assert [finding.keyword for finding in after.findings] == keywords
    assert not {"Zelda", 77} & set(json.loads(after.turns[0].reply.text).values())
