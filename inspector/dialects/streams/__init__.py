"""The framings of streamed replies, each told by its bytes."""

from collections.abc import Iterable, Iterator

from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.dialects.streams.codec import Event, StreamCodec
from inspector.dialects.streams.json_values import JSON_ARRAY, NDJSON
from inspector.dialects.streams.sse import SSE

CODECS = (AWS_FRAMES, SSE, JSON_ARRAY, NDJSON)


def codec_of(data: bytes, among: Iterable[StreamCodec] = CODECS) -> StreamCodec | None:
    """None if the data is no stream."""
    for codec in among:
        if codec.fits(data):
            return codec
    return None


def read_events(data: bytes) -> Iterator[Event]:
    """No event if the data is no stream."""
    codec = codec_of(data)
    return codec.read(data) if codec else iter(())
