from inspector.privacy.masking import MaskedText
from tests.privacy.samples import KEY


def test_secrets_are_hidden_longest_first_and_put_back():
    masked = MaskedText(f"{KEY} opal opal-7 {KEY}", known=["opal", "opal-7", "not in the text"])
    assert masked.text == "[hidden secret 1] [hidden secret 3] [hidden secret 2] [hidden secret 1]"
    assert masked.restore("[hidden secret 2], [hidden secret 1]") == f"opal-7, {KEY}"
