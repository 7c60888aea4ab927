"""Which dialect an exchange is in, if it is a turn at all."""

from functools import lru_cache
from itertools import islice
from urllib.parse import urlsplit

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.dialects.streams import codec_of, read_events
from inspector.model.body import Body
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Object, as_object, try_loads
from inspector.model.patterns import lazy_pattern

_NOT_TURNS = (
    *("count_tokens", "count-tokens", "counttokens", "input_tokens", "/compact", "/embeddings"),
    *("embedcontent", "/moderations", "/speech", "/batches", "/cachedcontents", "/tokenize"),
    *("/threads", "/api/embed"),
)
_MODEL_KEYS = {"model", "tools", "toolConfig", "anthropic_version"}
_HISTORY_KEY = lazy_pattern(rb'"(?:input|messages|contents)"')


def _by_distinctness() -> list[Dialect]:
    return sorted(DIALECTS.values(), key=lambda dialect: -dialect.distinctness)


@lru_cache(maxsize=256)
def host_and_path(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.path.rstrip("/").replace("%3A", ":")
    except ValueError:
        return "", ""


def may_be_turn(method: str, url: str) -> bool:
    path = host_and_path(url)[1].lower()
    counts_tokens = "count-tokens:" in path
    return method.upper() in ("POST", "WS") and not path.endswith(_NOT_TURNS) and not counts_tokens


@lru_cache(maxsize=256)
def by_path(url: str) -> Dialect | None:
    path = host_and_path(url)[1]
    return next((dialect for dialect in _by_distinctness() if dialect.path.search(path)), None)


def by_request(body: Object) -> Dialect | None:
    return next((dialect for dialect in _by_distinctness() if dialect.fits_request(body)), None)


def by_reply(body: Object) -> Dialect | None:
    return next((dialect for dialect in _by_distinctness() if dialect.fits_reply(body)), None)


def dialect_of(exchange: Exchange) -> Dialect | None:
    """By the path's ending, else by the bodies' shape. None if the exchange is not a turn."""
    if not may_be_turn(exchange.method, exchange.url):
        return None
    if dialect := by_path(exchange.url):
        # A request that is lost or broken cannot tell, and is itself the fault to report.
        envelope = dialect.owns_path and as_object(try_loads(exchange.request.envelope()))
        return (
            dialect if not (envelope and dialect.owns_path) or dialect.owns_path(envelope) else None
        )
    reply = exchange.response
    samples = (data for _, data, _ in read_events(reply)) if codec_of(reply) else [reply]
    for sample in islice(samples, 3):
        if dialect := by_reply(as_object(try_loads(sample))):
            return dialect if _has_history(exchange.request) or not exchange.url else None
    body = as_object(try_loads(bytes(exchange.request)))
    by_shape = by_request(body)
    # Plenty of other APIs take `messages` or `input`.
    return by_shape if not exchange.url or _MODEL_KEYS & body.keys() else None


def _has_history(body: Body) -> bool:
    return bool(body.history or body.lead or _HISTORY_KEY.search(body.head) or not body.head)
