import pytest

from inspector.privacy.secrets.labels import Label, label_of


@pytest.mark.parametrize(
    ("label", "names"),
    [
        (Label.PASSWORD, "password dbPass DB_PASSWORD_PROD_OLD pwd"),
        (Label.SECRET, "api_key clientSecret GITHUB_TOKEN access_token"),
        (Label.DOUBTFUL, "key token KEY github_token salt"),
        (None, "public_key next_page_token first_pass password_file value"),
    ],
)
def test_label_of(label, names):
    assert {name: label_of(name) for name in names.split()} == dict.fromkeys(names.split(), label)
