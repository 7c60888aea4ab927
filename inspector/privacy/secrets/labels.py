"""What a name says of the value that it is given."""

from enum import Enum
from functools import lru_cache

from inspector.model.patterns import lazy_pattern


class Label(Enum):
    PASSWORD = "password"
    """A person may have chosen the value."""
    SECRET = "secret"
    """Such as `api_key`, which is hardly ever anything else."""
    DOUBTFUL = "doubtful"
    """Such as `key`, which mostly is."""


_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_QUALIFIERS = {
    *("value", "val", "b", "base", "hex", "str", "string", "raw", "plain", "text", "data", "v"),
    *("prod", "production", "dev", "staging", "test", "live", "old", "new", "local", "primary"),
    *("secondary", "backup", "default", "encoded", "bytes", "ro", "rw", "admin", "confirmation"),
}
"""They may follow the word that counts, as in `API_KEY_PROD`."""

# These four match the end of a name, spelt in small letters with spaces between its words.
_HARMLESS = lazy_pattern(
    r"(public|pub|publishable|cache|foreign|partition|sort|idempotency|object|routing|host|row|ssh"
    r"|site|gpg|websocket|lookup|dedupe?|trace|storage|group) ?keys?$"
    r"|(page|next|continuation|sync|cursor|cancel\w*|pagination|resume|[be]os|pad|unk|public key)"
    r" ?tokens?$|(first|second|render|single|multi|low|high|one|two) pass$|^oldpwd$"
)
_PASSWORD = lazy_pattern(
    r"(passw(or)?d|pass ?phrase|passcode|pwd|\bpw|\bpsk|mnemonic"
    r"|\b(db|pg|sql|ssh|ftp|smtp|mail|user|admin|root|sudo|store|key|require|src|dest)?pass)$"
)
_SECRET = lazy_pattern(
    r"(secret( id)?|(api|access|secret|private|priv|auth|app|master|admin|account|licen[cs]e"
    r"|signing|encryption|subscription|service|client|shared|role|write|deploy|hmac) ?keys?"
    r"|(api|access|auth|refresh|bearer|bot|session|secret|private|security|oauth) ?tokens?)$"
)
_DOUBTFUL = lazy_pattern(
    r"(keys?|tokens?|secrets|auth(orization)?|cred(ential)?s?|salt|pepper|jwt|login|otp seed"
    r"|\bpat|pass|pw)$"
)


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def label_of(name: str) -> Label | None:
    words = words_in(name)
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    spelt = " ".join(words)
    if _HARMLESS.search(spelt):
        return None
    if _PASSWORD.search(spelt):
        return Label.PASSWORD
    if _SECRET.search(spelt) or (name.isupper() and spelt.endswith("token")):
        return Label.SECRET
    return Label.DOUBTFUL if _DOUBTFUL.search(spelt) else None
