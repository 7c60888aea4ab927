import pytest

from inspector.privacy.secrets.nearby import nearby_secret
from tests.privacy.samples import RANDOM, marked, unmarked


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("jwt", f".sign(a, '«{RANDOM}»')"),
        ("secret", f" for the app: «{RANDOM}»"),
        ("secret", f"\n«{RANDOM}»\n"),
        ("Password", " for ann: «otter-42»"),
        ("password", " for ann: /run/otter-42"),
        ("secret", " for ann: otter-42"),
        ("salt", f" for the app: {RANDOM}"),
        ("secret", f" of the commit: {RANDOM}"),
        ("secret", f" for the app: msg_{RANDOM}"),
        ("secret", f" for the app: {RANDOM}.json"),
        ("secret", f" for the app: {RANDOM}xxxxx"),
        ("secret", " for the app: Riverbankmeadowlane2027"),
    ],
)
def test_a_phrase_or_a_call_leads_to_a_secret(name, case):
    text = name + unmarked(case)
    span = nearby_secret(text, name, len(name))
    assert marked(text, [span] if span else []) == name + case
