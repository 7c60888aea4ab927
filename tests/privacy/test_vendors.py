import pytest

from inspector.privacy.secrets.vendors import vendor_keys
from tests.privacy.samples import KEY, RANDOM, marked, unmarked


@pytest.mark.parametrize(
    ("prefix", "kind"),
    [
        ("sk-", "api-key"),
        ("ghp_", "token"),
        ("whsec_", "api-key"),
        ("shpat_", "token"),
        ("acme_live_", "api-key"),
    ],
)
def test_a_prefix_gives_the_kind(prefix, kind):
    assert list(vendor_keys(f"a {prefix}{RANDOM}")) == [(2, 34 + len(prefix), kind)]


@pytest.mark.parametrize(
    "case",
    [
        *(f"«{KEY}»:«{KEY}»", f"«{KEY * 4}»", f"a%20«{KEY}»", f"\\n«{KEY}»", f"Bearer+«{KEY}»"),
        *(
            f"/keys/«{KEY}»",
            f"/keys/re_{RANDOM}",
            f"{RANDOM}/{KEY}",
            f"call-ghp_{RANDOM}",
            f"ta{KEY}",
        ),
        *(f'"signature":"{KEY}"', f"pk_live_{RANDOM}", "re_compile_the_pattern"),
        *("sk-your-key-goes-here-1234", "«AKIA" + "X" * 16 + "»"),
    ],
)
def test_a_key_starts_a_word_and_is_no_stand_in(case):
    text = unmarked(case)
    assert marked(text, vendor_keys(text)) == case
