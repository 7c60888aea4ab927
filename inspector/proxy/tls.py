"""The user's private certificate authority, and the trust with which upstreams are verified."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
lazy import ssl
lazy from configparser import ConfigParser
lazy from configparser import Error as ConfigError
lazy from hashlib import sha256

lazy import certifi
lazy import trustme
lazy import truststore

from inspector.model.errors import InspectorError
from inspector.storage.folders import data_folder, write_atomically

_REPLACING = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE")
"""Variables whose file replaces a client's roots."""
_ADDING = ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE")
_OVERRIDING = (
    *("GIT_SSL_CAINFO", "PIP_CERT", "HTTPLIB2_CA_CERTS", "NIX_SSL_CERT_FILE"),
    *("DENO_CERT", "CARGO_HTTP_CAINFO"),
)
"""Variables that one tool prefers to the common ones. They are set only if the user has them."""
_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


def _folder() -> Path:
    return data_folder() / "ca"


def _authority_pem() -> str:
    """The key and the certificate, made on first use. They never enter a system store."""
    path = _folder() / "authority.pem"
    try:
        if not path.exists():
            unit = "private recording CA"
            made = trustme.CA(organization_name="inspector", organization_unit_name=unit)
            _folder().mkdir(0o700, parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            pem = made.private_key_pem.bytes() + made.cert_pem.bytes()
            write_atomically(draft, [pem.decode()])
            # Of two first runs at once, one link fails, and both then use the other's.
            with suppress(FileExistsError):
                path.hardlink_to(draft)
            draft.unlink()
        return path.read_text(encoding="ascii")
    except OSError as problem:
        reason = f"cannot keep a CA in {_folder()}: {problem.strerror}"
        raise InspectorError(f"{reason}; --via base-url needs none") from None


def _certificate() -> str:
    return _CERTIFICATE + _authority_pem().partition(_CERTIFICATE)[2]


@cache
def _authority() -> trustme.CA:
    key = _authority_pem().partition(_CERTIFICATE)[0]
    return trustme.CA.from_pem(_certificate().encode(), key.encode())


@lru_cache(maxsize=256)
def server_context(*hosts: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    _authority().issue_cert(*hosts).configure_cert(context)
    return context


def _own_roots(environment: Mapping[str, str]) -> list[Path]:
    """The files of certificates that the user has told any client to trust."""
    paths = (Path(environment.get(name, "")) for name in (*_REPLACING, *_ADDING, *_OVERRIDING))
    return [path for path in dict.fromkeys((*paths, *_aws_roots(environment))) if path.is_file()]


def _aws_roots(environment: Mapping[str, str]) -> list[Path]:
    """AWS's SDKs take a bundle from their own configuration, which our variable overrules."""
    config = ConfigParser(interpolation=None, strict=False)
    with suppress(ConfigError, UnicodeError, RuntimeError):
        config.read(Path(environment.get("AWS_CONFIG_FILE") or "~/.aws/config").expanduser())
    bundles = (config.get(name, "ca_bundle", fallback="") for name in config.sections())
    return [Path(os.path.expanduser(each)) for each in bundles]  # noqa: PTH111  It never raises.


@cache
def upstream_context() -> ssl.SSLContext:
    """Always verifies, against the system's roots, certifi's and the user's own."""
    if sys.platform == "linux":
        context = ssl.create_default_context()
    else:
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in (Path(certifi.where()), *_own_roots(os.environ)):
        with suppress(ssl.SSLError):
            context.load_verify_locations(path)
    context.set_alpn_protocols(["http/1.1"])
    return context


def trust_variables(environment: Mapping[str, str], files: Mapping[str, str]) -> dict[str, str]:
    """Variables that make a child trust our CA, besides all that it would have trusted.

    `files` has the variables of its `.env`, which ours overrule.
    """
    system = ssl.get_default_verify_paths().cafile
    own = _own_roots(environment) + _own_roots({**files, **environment})
    # httpx reads SSL_CERT_DIR only while SSL_CERT_FILE is not set.
    if (folder := environment.get("SSL_CERT_DIR")) and "SSL_CERT_FILE" not in environment:
        own += sorted(path for path in Path(folder).glob("*.[0-9]") if path.is_file())
    roots = dict.fromkeys((*own, Path(system or certifi.where()), Path(certifi.where())))
    text = "\n".join((_certificate(), *(file.read_text("ascii", "ignore") for file in roots)))
    bundle = _folder() / f"bundle-{sha256(text.encode()).hexdigest()[:12]}.pem"
    if not bundle.exists():
        write_atomically(bundle, [text])
    overriding = filter(environment.get, _OVERRIDING)
    return dict.fromkeys((*_REPLACING, *_ADDING, *overriding), str(bundle))
