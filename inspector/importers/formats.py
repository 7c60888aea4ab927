"""The formats that can be read, besides sessions and transcripts. The first that fits is used."""

from inspector.importers.bodies import EVENT_STREAM, JSON, TEXT
from inspector.importers.cassette import CASSETTE
from inspector.importers.har import HAR
from inspector.importers.mitmproxy import MITMPROXY
from inspector.importers.trace import TRACE

IMPORTERS = (HAR, TRACE, EVENT_STREAM, JSON, MITMPROXY, CASSETTE, TEXT)
