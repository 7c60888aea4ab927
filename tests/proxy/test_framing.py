import pytest

from inspector.proxy.framing import BodyFramer
from inspector.proxy.wire import parse_head

CHUNKED = b"transfer-encoding: chunked\r\n"


def framer(line, kept):
    return BodyFramer(parse_head(b"POST / HTTP/1.1\r\n" + line + b"\r\n"), kept.append)


@pytest.mark.parametrize(
    ("line", "first", "last"),
    [(b"content-length: 3\r\n", b"ab", b"c"), (CHUNKED, b"2\r\nab\r\n1", b"\r\nc\r\n0\r\n\r\n")],
)
def test_a_body_ends_at_its_last_byte(line, first, last):
    body = framer(line, kept := [])
    assert (body.done, body.feed(first), body.done) == (False, (first, b""), False)
    assert (body.feed(last + b"GET\r\n\r\n"), body.done) == ((last, b"GET\r\n\r\n"), True)
    assert b"".join(kept) == b"abc"


def test_no_length_means_no_body_and_a_bad_chunk_is_refused():
    assert framer(b"", []).done
    with pytest.raises(ValueError, match="the chunked body is malformed"):
        framer(CHUNKED, []).feed(b"zz\r\n")
