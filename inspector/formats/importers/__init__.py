"""The formats that can be read, besides the session file. The first that fits is used."""

from inspector.formats.importers.bodies import JSON, SSE
from inspector.formats.importers.cassette import CASSETTE
from inspector.formats.importers.har import HAR
from inspector.formats.importers.mitmproxy import MITMPROXY
from inspector.formats.importers.trace import TRACE

IMPORTERS = (HAR, TRACE, JSON, MITMPROXY, SSE, CASSETTE)
