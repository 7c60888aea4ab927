"""The only words that an anonymized export keeps of its own accord. None tells of a user."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from inspector import dialects
from inspector.dialects import field_roles
from inspector.model.patterns import lazy_pattern

GENERATED = Path(dialects.__file__).with_name("sdk_words.txt")
_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NAME = lazy_pattern(r"[$@]?[\w./:+-]{1,80}", re.ASCII)
_VERSION_OR_DATE = lazy_pattern(r"\d{1,2}|20[23]\d(\d{4})?")

_BEYOND_THE_SDKS = """
    additional all any anchor comment const contains definitions defs dependent deprecated dynamic
    else examples exclusive if maximum minimum multiple not nullable of one only pattern prefix
    properties read ref required schema then unevaluated unique write boolean integer number
    binary byte date duration email float double hostname int ipv time uri uuid
    cost developer done extra finish fingerprint google human native openai ping provider
    v bedrock vertex assistant beta alpha backend codex deployments internal invoke locations
    predict projects publishers raw anthropic interleaved streaming fine grained
"""
"""JSON Schema's keywords and formats, gateways' fields, and the parts of the vendors' paths."""
_PARAMETERS = """
    action address amount args arguments base body branch category city cmd code column command
    config content contents count country cwd data date days description dest destination dir
    directory dst email end expression field file filename filepath files filter folder format from
    glob headers id ids index input item items key kwargs label lang language lat latitude length
    limit line lines list location lon longitude max message method min mode msg name new num
    number offset old operation options output page params parameters path paths pattern price
    prompt properties q quantity query question range reason recursive regex search size sort
    source sql src start state status str string subject summary tags target task term text time
    timeout title to type unit units url user value values
"""
"""What models commonly call a parameter."""
PARAMETER_WORDS = frozenset(_PARAMETERS.split())
_ERRORS = """
    a about accept accepted access account add after again against allowed already also always an
    and another anyof appear are argument as at attempted available bad balance be because been
    before begin being between billing block body both but by call called calling can cannot
    characters check choose come contain contains correct correspond corresponding could count
    credit credits currently declared decode defined denied deserialize did different directly do
    does doesn due duplicate during each either empty enable enabled end ensure equal exceed
    exceeded exceeds exist expect expected expecting extra fail failed few fewer field fields find
    first follow followed following follows for forbidden found from function get given got greater
    had has have higher however if immediately in include including incorrect instead insufficient
    internal into invalid is it item its large last later least length less limit line long longer
    low malformed many match matching maximum may message messages mismatch missing modified more
    most must need needs next no non none nor not null number occurred of on one only or order other
    overloaded parameter parse part parts pass passed per permission permitted please position
    preceding preceeding present previous processing property provide provided quota rate reached
    received reduce rejected remove request requested require required requires respond responding
    response resulted retry role same satisfied see sent server set short should size so specified
    start support supported than that the their there these this those to token tokens too try turn
    unable unauthorized unavailable unexpected unique unknown unrecognized unsupported use used
    using valid validation value values was were when where which while will window with within
    without would you your column download downloading process format
"""
"""The wording of providers' errors."""


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@cache
def _protocol_words() -> frozenset[str]:
    listed = re.sub(r"(?m)^#.*", "", GENERATED.read_text(encoding="utf-8"))
    return frozenset((*listed.split(), *_BEYOND_THE_SDKS.split(), *field_roles().words))


def error_words(phrases: Iterable[str]) -> frozenset[str]:
    return _protocol_words().union(_ERRORS.split(), *map(words_of, phrases))


def is_made_of(name: str, known: frozenset[str]) -> bool:
    words = words_of(name) if _NAME.fullmatch(name) else []
    return any(map(str.isalpha, words)) and all(
        word in known or word.removesuffix("s") in known or _VERSION_OR_DATE.fullmatch(word)
        for word in words
    )


@lru_cache(maxsize=4096)
def is_protocol_name(name: str) -> bool:
    return is_made_of(name, _protocol_words())
