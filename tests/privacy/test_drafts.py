import pytest

from inspector.privacy.minimize import drafts
from inspector.rules.session import Session
from tests.privacy.samples import CHAT, RESPONSES, exchange, sse, user

PROSE, WORD = "a sentence of more than 24 letters", "w" * 25


def draft(request, reply=b"", url=CHAT, status=200):
    turns = Session.of([exchange(request, reply, url, status)], check=False).turns
    return drafts.drafts_of(turns)[0]


def test_a_draft_has_a_reply_parsed_unless_it_is_a_stream_or_broken():
    replies = [{"id": "a"}, sse({"id": "a"}), b'[{"id":"a"}]', b"{"]
    assert [draft({"messages": []}, reply).reply for reply in replies] == replies


def test_reasoning_stays_with_the_item_after_it():
    items = [
        user("a"),
        {"type": "reasoning", "id": "r1"},
        user("b"),
        {"type": "reasoning"},
        user("c"),
    ]
    made = draft({"input": items}, url=RESPONSES)

    def kept(*gone):
        rest = drafts.without_items(made, {id(made.request["input"][index]) for index in gone})
        return [items.index(item) for item in rest.request["input"]]

    assert (kept(0, 1, 3), kept(1, 2), kept(2)) == ([1, 2, 4], [0, 3, 4], [0, 1, 3, 4])


def test_calls_and_results_with_ids_are_listed_in_order():
    def calling(*ids):
        return {"role": "assistant", "content": "a", "tool_calls": [{"id": each} for each in ids]}

    history = [calling("c1", None), {"role": "tool", "tool_call_id": "c1"}]
    made = draft({"messages": history}, {"choices": [{"message": calling("c2")}]})
    assert list(drafts.calls_and_results(made)) == [
        ("request", "/messages/0/tool_calls/0", "c1"),
        ("request", "/messages/1", "c1"),
        ("reply", "/choices/0/message/tool_calls/0", "c2"),
    ]


def test_only_prose_is_shortened():
    node = {
        "text": [WORD, WORD[1:], 7],
        "note": PROSE,
        "url": WORD,
        "arguments": PROSE,
        "id": PROSE,
    }
    assert list(drafts.long_texts(node)) == [WORD, PROSE]
    assert list(drafts.long_texts({"arguments": PROSE})) == []
    short = drafts.with_short_texts(draft({"a": [WORD, PROSE, {}, 7]}, {"b": PROSE}), {PROSE})
    assert short.request == {"a": [WORD, "a sentence of mo", {}, 7]}
    assert short.reply == {"b": "a sentence of mo"}


@pytest.mark.parametrize(
    ("document", "pointer", "pruned"),
    [
        ({"m": [{"parts": [1, 2]}]}, "/m/0/parts/0", {"m": [{"parts": [2]}]}),
        ({"m": [{"parts": [1]}, 2]}, "/m/0/parts/0", {"m": [2]}),
        ({"m": [{"parts": [1]}]}, "/m/0/parts/0", {"m": []}),
        (
            {"m": [{"tool_calls": [1], "content": "a"}]},
            "/m/0/tool_calls/0",
            {"m": [{"content": "a"}]},
        ),
        ({"request": {"tools": [1]}}, "/request/tools/0", {"request": {}}),
    ],
)
def test_pruning_removes_what_it_leaves_empty(document, pointer, pruned):
    assert drafts.prune(document, pointer) == pruned


def test_a_deleted_property_is_no_longer_required():
    schema = {"properties": {"a": {}, "b": {}}}
    rest = {"properties": {"b": {}}}
    assert drafts.delete_property(schema, "/properties/a") == rest
    required = schema | {"required": ["a", "b"]}
    assert drafts.delete_property(required, "/properties/a") == rest | {"required": ["b"]}


def test_required_fields_and_those_that_an_error_names_are_not_offered():
    required = """model max_tokens messages input contents request response id choices content
        output candidates steps error stop_reason status anthropic_version project"""
    assert list(drafts.fields(dict.fromkeys([*required.split(), "usage"]))) == ["/usage"]
    request = {"messages": [], "seed": 1, "stop": [], "top_p": 1}
    refused = draft(request, {"error": {"message": "bad seed or stop"}}, status=400)
    assert list(drafts.unnamed_fields(refused)) == ["/stop", "/top_p"]
    assert list(drafts.unnamed_fields(draft(request))) == ["/seed", "/stop", "/top_p"]


def test_the_parts_of_a_declaration():
    schema = {"title": "T", "properties": {"a": {"description": "A", "items": {}}}}
    tool = {"type": "function", "name": "t", "description": "D", "parameters": schema}
    made, at = draft({"input": [], "tools": [tool]}, url=RESPONSES), "/tools/0/parameters"
    assert list(drafts.tools(made)) == ["/tools/0"]
    assert list(drafts.descriptions(made)) == ["/tools/0/description"]
    assert list(drafts.whole_schemas(made)) == [at]
    assert list(drafts.properties(made)) == [f"{at}/properties/a"]
    assert list(drafts.annotations(made)) == [f"{at}/title", f"{at}/properties/a/description"]
