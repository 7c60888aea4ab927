import pytest

from inspector.privacy.anonymize.placeholders import Placeholders

SKIP_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="


@pytest.fixture
def placeholders():
    return Placeholders({"file_path", "zone9", "quokka"})


def test_equal_texts_get_equal_placeholders_of_their_kind(placeholders):
    texts = (
        "a",
        "https://a.test",
        "a",
        "",
        "\n ",
        "data:image/png;base64,YQ==",
        "data:image/zq;base64,",
    )
    assert list(map(placeholders.text, texts)) == [
        *("text-1", "https://example.com/text-2", "text-1", "", "\n"),
        *("data:image/png;base64,dGV4dC0z", "text-4"),
    ]


def test_a_blob_stays_base64_in_either_alphabet(placeholders):
    blobs = "a+/b==", "a-_b", "", SKIP_SIGNATURE[:-1]
    assert list(map(placeholders.blob, blobs)) == ["dGV4dC0x", "dGV4dC0x", "", SKIP_SIGNATURE]


def test_numbers_keep_their_order_sign_and_kind(placeholders):
    numbers = [700, 0, -30, 2.25, 700, True, None]
    assert placeholders.value(numbers) == numbers
    placeholders.rank_numbers()
    assert placeholders.value(numbers) == [3, 0, -2, 1.5, 3, True, None]


def test_a_key_stays_if_it_is_declared_or_a_mistake_for_one(placeholders):
    kept = ["zone9", "filePath", "query", "fiel_path", "quokkaz", "quoka"]
    others = ["zelda", "path2", "_", "quokkz", "file_pathzq"]
    assert [key for key in kept + others if placeholders.key(key) == key] == kept


def test_values_keep_their_shape(placeholders):
    value = {"path": ["a", ' {"ann": "a"}', "{a", "12"]}
    assert placeholders.value(value) == {
        "path": ["text-1", '{"text-2":"text-1"}', "text-3", "text-4"]
    }


def test_what_is_not_understood_keeps_only_its_type(placeholders):
    assert list(map(placeholders.blank, [[1], {"a": 1}, "[2]", True])) == [[], {}, "text-3", True]
    assert list(placeholders.texts) == ["[1]", '{"a":1}', "[2]"]


@pytest.mark.parametrize(
    ("text", "anonymous"),
    [
        ('{"path": "path"}', '{"path":"text-1"}'),
        ('{"path": "path", "ann": "cut', '{"path": "text-2", "text-3": "text-4'),
        ("[true, NaN, 77, ann,]", "[true, NaN, 0, x,]"),
        ('["a\nb"]', '["text-2\\x"]'),
        ('["a\nb', '["text-2'),
    ],
)
def test_json_in_a_string_stays_broken_in_the_same_way(placeholders, text, anonymous):
    assert placeholders.json_text(text) == anonymous
