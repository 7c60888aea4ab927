"""Keys that show by their own shape whose they are. The shapes are from the vendors' own docs."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets.values import is_stand_in, looks_random

_CERTAIN = {
    "api-key": (
        r"sk-(?=[\w-]*[\dA-Z])[\w-]{20,}",
        r"[sr]k_(?:live|test|prod)_\w{10,}",
        r"AIza[\w-]{20,}",
        r"AQ\.[\w-]{40,}",
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b",
        r"(?:ABSK|bedrock-api-key-)[A-Za-z\d+/]{40,}=*",
        r"(?:gsk_|xai-|pplx-|r8_)[A-Za-z\d]{20,}",
        r"hf_[A-Za-z\d]{30,}",
        r"(?:tvly|nvapi|PMAK|NRAK|NRII|NRAA|xkeysib|xsmtpsib)-[\w-]{20,}",
        r"SG\.[\w-]{16,}\.[\w-]{16,}",
        r"(?:SK|key-)[\da-f]{32}\b",
        r"[\da-f]{32}-us\d{1,2}\b",
        r"LTAI[A-Za-z\d]{12,20}\b",
        r"AGE-SECRET-KEY-1[A-Z\d]{50,}",
        r"[\w~.-]{3}\dQ~[\w~.-]{31,34}",
        r"[A-Za-z\d]{52}JQQJ99[A-Za-z\d]{18,}=*",
    ),
    "token": (
        r"gh[pousr]_[A-Za-z\d]{20,}",
        r"github_pat_\w{20,}",
        r"gl(?:pat|ptt|dt|rt|cbt|soat|oas|imt|agent|ft|ffct)-[\w.-]{19,}\w",
        r"npm_[A-Za-z\d]{30,}",
        r"pypi-Ag[\w-]{30,}",
        r"(?:xox[a-z]|xapp|xoxe\.xox[bp])-[\w-]{10,}",
        r"ya29\.[\w.-]{20,}",
        r"1//+0[\w-]{30,}",
        r"GOCSPX-[\w-]{20,}",
        r"eyJ[\w-]{8,}\.[\w-]{0,8000}\.[\w.-]*",
        r"(?:bot)?\d{8,10}:AA[\w-]{30,}",
        r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
        r"[A-Za-z\d]{14}\.atlasv1\.[\w=-]{40,}",
        r"pat[A-Za-z\d]{14}\.[\da-f]{64}",
        r"dapi[\da-f]{32}(?:-\d)?",
        r"EAA[A-Za-z\d]{50,}",
        r"(?:ATATT|ATCTT|ATBB)[\w=-]{24,}",
        r"A{19,23}[A-Za-z\d%]{60,}",
    ),
}
_PREFIXES = {
    "api-key": """
        sk_ ak_ ak- as- csk- fc- fw_ jina_ lsv2_ ls__ pcsk_ pa- re_ tgp_v1_ api_org_ esecret_ e2b_
        sk. phx_ phs_ lin_api_ lin_oauth_ sb_secret_ whsec_ sq0csp- sq0atp- EAAA AKCp cmVmd rnd_
        napi_ nfp_ nfc_ pul- tskey- cio oy2 rubygems_ CLOJARS_ duffel_ shippo_ EZAK EZTK FLWSECK
        ico- rdme_ ddapi_ ddapp_ hcaik_ hcxik_ xau_ wandb_v1_ sgp_ rpa_ sk0 waka_ tfp_ mlsn.
    """,
    "token": """
        shpat_ shpss_ shpca_ shppa_ dop_v1_ doo_v1_ dor_v1_ dckr_pat_ dckr_oat_ hvs. hvb. hvr.
        dp.pt. dp.st. dp.sa. dp.ct. glsa_ glc_ sntrys_ sntryu_ sbp_ ntn_ secret_ figd_ figu_ sl.
        pscale_ fo1_ fm1r_ fm1a_ fm2_ HRKU- bkua_ bkct_ CCIPAT_ CCIPRJ_ squ_ sqp_ sqa_ pat-na1-
        pat-eu1- vcp_ vck_ vca_ vercel_blob_rw_ ops_ dt0c01. dt0s01. CFPAT- cfut_ cfat_ pnu_ pnb_
        apify_api_ AstraCS: GR1348941 Atza| Atzr| npg_ AVNS_ sha256~ tr_dev_ tr_prod_ v1.0- BBDC-
    """,
}
"""Short or common enough to count only before a random string."""
_NAMED_KIND = r"[a-z\d]{1,12}[_-](?:live|prod|test|sk|pat|key|api|apikey|token|secret)[_-]"
"""As many vendors make theirs: their name, then what it is."""
_RANDOM_PART = r"[\w.+/=-]{12,}[\w=]"
_STARTS = ["|".join(map(re.escape, each.split())) for each in _PREFIXES.values()]
_SHAPES = (
    *(f"({'|'.join(shapes)})" for shapes in _CERTAIN.values()),
    *(f"((?:{each})(?P<rest{n}>{_RANDOM_PART}))" for n, each in enumerate(_STARTS)),
    f"((?![pP][kK]_){_NAMED_KIND}(?P<rest2>{_RANDOM_PART}))",
)
_KEY = lazy_pattern(rf"(?<![A-Za-z\d_])(?:{'|'.join(_SHAPES)})", re.ASCII)
_KINDS = {1: "api-key", 2: "token", 3: "api-key", 5: "token", 7: "api-key"}
"""By the number of the group in `_KEY`."""
_KEY_LETTERS = (string.ascii_letters + string.digits + "_.:|~%+/=-").encode()
_KEY_LETTERS_TO_X = bytes(ord("x" if code in _KEY_LETTERS else " ") for code in range(256))
_RUN = lazy_pattern(b"x" * 18 + b"x*")
"""Of letters that a key may have, once each is an x: `re` is fast only with a fixed start."""
_PERCENT_ESCAPE = lazy_pattern(r"%[\dA-Fa-f]{2}")
_JOINED = lazy_pattern(r"\w[-+/]+$", re.ASCII)
_SIGNATURE_FIELD = lazy_pattern(r'(?:[sS]ignature|encrypted_\w+)"+ ?: ?"+$')
_LONGEST_NAME = 100
_LONGEST_KEY = 16_000
"""Only this much of a run is searched. A longer one is encoded media."""


def vendor_keys(text: str) -> Iterator[tuple[int, int, str]]:
    for found in _RUN.finditer(text.encode("ascii", "replace").translate(_KEY_LETTERS_TO_X)):
        offset, stop = found.span()
        # A backslash before the run has the run's first letter for its escape.
        offset += offset > 0 and text[offset - 1] == "\\"
        if stop - offset < _LONGEST_NAME:
            keys = _keys_in_name(text[offset:stop])
        else:
            keys = _keys_in(text[offset : min(stop, offset + _LONGEST_KEY)])
        if keys and not _SIGNATURE_FIELD.search(text, max(0, offset - 32), offset):
            yield from ((offset + start, offset + end, kind) for start, end, kind in keys)


def _keys_in(run: str) -> list[tuple[int, int, str]]:
    run = _PERCENT_ESCAPE.sub("%%%", run)
    keys, position = [], 0
    while key := _KEY.search(run, position):
        if _is_key(key, run[max(0, key.start() - 40) : key.start()]):
            keys.append((*key.span(), _KINDS[key.lastindex or 1]))
            position = key.end()
        else:
            position = key.start() + 1
    return keys


_keys_in_name = lru_cache(maxsize=4096)(_keys_in)
"""Most runs are the names of fields and events, and ids, which recur."""


def _is_key(key: re.Match[str], before: str) -> bool:
    """Ids, signatures and base64 hold `sk-` by chance, but not at the start of a word."""
    rest = next(filter(None, key.groupdict().values()), None)
    if _JOINED.search(before):
        is_path = before.endswith("/") and not looks_random(before) and rest is None
        if not (is_path or before.lower().endswith("bearer+")):
            return False
    # AWS's own example is as often pasted for a real key.
    if is_stand_in(key[0]) and not key[0].startswith("AKIA"):
        return False
    return rest is None or looks_random(rest)
