import gzip
import zlib
from compression import zstd

import brotli
import pytest

from inspector.storage import codings
from inspector.storage.codings import TOO_LARGE, Decoder

TEXT = b"0123456789" * 30
CODED = {
    "gzip": ("gzip", gzip.compress(TEXT)),
    "padded members": ("X-Gzip", gzip.compress(TEXT[:7]) + b"\0\0" + gzip.compress(TEXT[7:])),
    "zlib": ("deflate", zlib.compress(TEXT)),
    "raw deflate": ("deflate", zlib.compress(TEXT, wbits=-15)),
    "gzip called deflate": ("deflate", gzip.compress(TEXT)),
    "brotli": ("br", brotli.compress(TEXT)),
    "zstd frames": ("zstd", zstd.compress(TEXT[:7]) + zstd.compress(TEXT[7:])),
    "two codings": ("gzip, br", brotli.compress(gzip.compress(TEXT))),
}


def decoder_for(coding):
    return Decoder((("Content-Encoding", coding), ("accept-encoding", "zstd")))


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize(("coding", "data"), CODED.values(), ids=CODED)
def test_a_body_is_decoded_in_pieces_of_any_size(coding, data, step):
    decoder = decoder_for(coding)
    pieces = [decoder.feed(data[at : at + step]) for at in range(0, len(data), step)]
    assert (b"".join(pieces), decoder.active, decoder.whole) == (TEXT, True, True)


@pytest.mark.parametrize(("coding", "data"), CODED.values(), ids=CODED)
def test_a_cut_body_is_not_whole(coding, data):
    decoder = decoder_for(coding)
    decoder.feed(data[:-1])
    assert (decoder.whole, decoder.failure) == (False, None)


@pytest.mark.parametrize(("coding", "data"), CODED.values(), ids=CODED)
def test_a_body_past_the_limit_is_dropped(coding, data, monkeypatch):
    monkeypatch.setattr(codings, "MAX_BODY_BYTES", 100)
    decoder = decoder_for(coding)
    assert (decoder.feed(data), decoder.failure, decoder.whole) == (b"", TOO_LARGE, False)


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
def test_nothing_follows_a_failure(coding):
    decoder = decoder_for(coding)
    assert decoder.feed(b"this is plain text") + decoder.feed(gzip.compress(TEXT)) == b""
    assert decoder.failure.kind == "undecodable"


def test_an_unknown_coding_leaves_the_body_as_it_is():
    decoder = decoder_for("identity")
    assert (decoder.feed(TEXT), decoder.active) == (TEXT, False)
