from array import array

import pytest

from inspector.privacy.fragments import Stream, masked_stream, redact_fragments, refit_chunks
from inspector.privacy.secrets import find_secrets
from tests.privacy.samples import KEY, RANDOM, sse


def texts(*pieces, key="text"):
    return sse(*({key: piece} for piece in pieces))


def runs(*events):
    found = Stream(sse(*events)).runs()
    return [(key, [holder[key] for holder in holders]) for key, holders in found]


def test_runs_are_told_apart_by_index_type_and_key():
    assert runs(
        {"choices": [{"index": 0, "delta": {"content": "a", "role": "assistant"}}]},
        {"choices": [{"index": 1, "delta": {"content": "x"}}]},
        {"choices": [{"delta": {"content": "b", "refusal": "r"}}]},
        {"type": "one", "delta": "1"},
        {"type": "two", "delta": "2"},
    ) == [
        *(("content", ["a", "b"]), ("content", ["x"]), ("refusal", ["r"])),
        *(("delta", ["1"]), ("delta", ["2"])),
    ]


def test_a_name_starts_a_new_call_where_an_index_is_reused():
    assert runs(
        {"index": 0, "name": "f", "arguments": "a"},
        {"index": 1, "name": "g", "arguments": "x"},
        {"index": 0, "arguments": "b"},
        {"index": 0, "name": "h", "arguments": "c"},
        {"index": 0, "arguments": "d"},
    ) == [("arguments", ["a", "b"]), ("arguments", ["x"]), ("arguments", ["c", "d"])]
    assert runs({"name": "f", "text": "a"}, {"name": "f", "text": "b"}) == [("text", ["a", "b"])]


def test_a_new_call_at_one_index_does_not_cut_a_key_at_another():
    def calls(first, second):
        return sse(
            {"index": 0, "name": "f", "arguments": "{}"},
            {"index": 1, "name": "g", "arguments": first},
            {"index": 0, "name": "h", "arguments": "{}"},
            {"index": 1, "arguments": second},
        )

    assert redact_fragments(calls(KEY[:9], KEY[9:]), find_secrets) == calls(
        "[redacted:api-key]", ""
    )


def test_a_repeated_name_continues_unfinished_arguments():
    pieces = "", '{"a":"sk', '-b"}', "{", "}"
    found = runs(*({"name": "f", "arguments": piece} for piece in pieces))
    assert [texts for _, texts in found] == [[""], ['{"a":"sk', '-b"}'], ["{", "}"]]


def test_whole_items_in_closing_events_are_no_fragments():
    whole = {"text": "a"}
    assert runs({"item": whole, "part": whole, "interaction": whole}) == []
    assert runs({"type": "done", "response": whole}) == []
    assert runs({"response": whole}, {"type": "t", "x": whole}) == [("text", ["a"])] * 2


def test_only_edited_events_are_written_again():
    stream = Stream(b'event: e\ndata: {"a": 1}\n\ndata: {"a": 2}\n\ndata: {"a":\ndata: 3}\n\n: end')
    stream.events[0]["a"] = stream.events[2]["a"] = 0
    assert (
        stream.rewritten() == b'event: e\ndata: {"a":0}\n\ndata: {"a": 2}\n\ndata: {"a":0}\n\n: end'
    )


@pytest.mark.parametrize(
    "key",
    [
        *("text", "content", "delta", "arguments", "partial_json", "thinking", "input", "refusal"),
        *("reasoning", "reasoning_content", "stringValue", "response"),
    ],
)
def test_a_key_that_events_share_is_masked(key):
    data = texts(f"a {KEY[:5]}", KEY[5:15], f"{KEY[15:]} b", key=key)
    assert masked_stream(data) == texts("a [redacted:api-key]", "", " b", key=key)


def test_a_key_is_masked_while_another_calls_pieces_come_between():
    def interleaved(first, second):
        pieces = [(0, first), (1, '{"city"'), (0, second), (1, ":1}")]
        return sse(*({"index": index, "arguments": text} for index, text in pieces))

    assert masked_stream(interleaved(KEY[:9], KEY[9:])) == interleaved("[redacted:api-key]", "")


def test_json_lines_are_masked_too():
    lines = '{"response":"%s"}\n{"response":"%s"}\n'
    masked = masked_stream((lines % (KEY[:9], KEY[9:])).encode())
    assert masked.decode() == lines % ("[redacted:api-key]", "")


@pytest.mark.parametrize(
    "data", [texts("a", "b"), texts(KEY), b'{"text":"sk-","content":"%s"}' % RANDOM.encode()]
)
def test_what_no_events_share_is_left_to_the_caller(data):
    assert masked_stream(data) == data


def test_overlapping_spans_give_one_placeholder():
    def find(text):
        return [(2, 5, "<B>"), (1, 3, "<A>"), (1, 4, "<C>")] if text == "abcdef" else []

    assert redact_fragments(texts("abc", "def"), find) == texts("a<A>", "f")


def test_pieces_that_look_like_a_secret_only_when_apart_are_joined():
    def find(text):
        return [(0, 2, "#")] if 'ab"' in text else []

    assert redact_fragments(texts("ab", "c", "d"), find) == texts("", "", "abcd")


@pytest.mark.parametrize(
    ("chunks", "new", "fitted"),
    [
        ([1, 2, 2, 7], b"xx\nyyy\nz\n", [1, 2, 2, 7]),
        ([], b"a\n", []),
        ([1, 3, 2, 3, 3, 3], b"a\nbbbbb\nc\n", [1, 2, 2, 6, 3, 2]),
        ([1, 1, 2, 2, 3, 6], b"a\nb\nc\nd\n", [1, 2, 3, 6]),
        ([1, 3, 2, 3, 3, 3], b"abcd", [1, 4]),
    ],
)
def test_chunk_times_follow_their_lines(chunks, new, fitted):
    assert list(refit_chunks(array("q", chunks), b"aa\nbb\ncc\n", new)) == fitted
