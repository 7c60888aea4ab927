import random
from base64 import b64encode

from inspector.privacy.redaction import Redactor
from inspector.privacy.secrets import mask
from inspector.privacy.signs import Signs

WORDS = ("pass", "pat", "ssh", "sshpass", "a")
KEY = "sk-ant-api03-Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6"


def test_signs_are_found_where_a_plain_search_finds_them():
    chance, signs = random.Random(2), Signs(WORDS)
    for _ in range(500):
        text = "".join(chance.choices((*WORDS, "s", "p", " ", "é", "🌦", "\ud83d"), k=8))
        starts = [at for at in range(len(text)) for word in WORDS if text.startswith(word, at)]
        assert signs.starts(text) == starts
        assert signs.present(text) == {word for word in WORDS if word in text}


def test_a_secret_beside_media_is_found_and_the_media_is_left_whole():
    media = f"AAAA/{KEY}/".ljust(40_000, "B")
    text = f'{{"a":"{KEY}","data":"{media}","password":"Otter!42"}}'
    hidden = f'{{"a":"[redacted:api-key]","data":"{media}","password":"[redacted:password]"}}'
    assert mask(text) == hidden


def test_an_encoded_key_file_as_long_as_an_image_is_no_media():
    body = b64encode(random.Random(1).randbytes(30_000))
    bundle = b64encode(b"-----BEGIN PRIVATE KEY-----\n" + body).decode()
    assert Redactor().text(f'{{"tls.key":"{bundle}"}}') == '{"tls.key":"[redacted:private-key]"}'
