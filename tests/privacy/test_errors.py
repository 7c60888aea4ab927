import pytest

from inspector.privacy.anonymize.errors import ErrorWording
from inspector.privacy.anonymize.placeholders import Placeholders
from inspector.privacy.anonymize.vocabulary import error_words


@pytest.mark.parametrize(
    ("message", "anonymous"),
    [
        ("Invalid value for quokka.", "Invalid value for quokka."),
        ("Zelda Link, ann@a.test is invalid ☃", "… is invalid …"),
        ("not € found at https://a.test/b", "not … found at …"),
        ("use input/output", "use …"),
        ("Got: account was denied, too", "Got: …, too"),
        ("account was invalid", "account was invalid"),
        ("Got quokka must retry", "Got quokka …"),
        (
            "'low' or 'Denied' or 'was' or 'quokka' or 'valid'",
            "'…' or '…' or 'was' or 'quokka' or 'valid'",
        ),
        ("limit is 4096, not 4097 or 12 or 7", "limit is 4096, not … or 12 or 7"),
        ("limit 5150, limit 8080, 42", "limit …, limit …"),
        ("at messages[104].content.zelda.quokka", "at messages[104].content.….quokka"),
        ("at messages.1234567.zelda", "at messages.….…"),
        ("at quokka.zelda or tools.zelda", "at … or …"),
        ("is " * 2000, "is " * 1333 + "…"),
    ],
    ids=range(14),
)
def test_an_error_keeps_its_wording_and_no_echo(message, anonymous):
    private = Placeholders(set())
    private.value(["The account was denied 8080 7", "low", "quokka must retry", "quokka", 5150, 42])
    wording = ErrorWording(private, {"quokka", "messages"}.__contains__, error_words([]))
    assert wording.anonymous(message) == anonymous
