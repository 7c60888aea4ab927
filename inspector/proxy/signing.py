"""AWS's request signatures. One covers the host, the path and the body, so any change voids it."""

import os
from pathlib import Path

from inspector.model.errors import InspectorError
from inspector.model.exchange import Headers, header, without
from inspector.model.patterns import lazy_pattern

_SIGNATURE = lazy_pattern(
    r"AWS4-\S+ Credential=[^/]+/\d{8}/([\w-]+)/([\w-]+)/.*SignedHeaders=([^,\s]+)"
)
_REGION = lazy_pattern(r"\.([a-z]{2}(?:-[a-z]+)+-\d)\.")
_SOURCES = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ROLE_ARN")
_OF_A_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


def is_signed(headers: Headers) -> bool:
    return header(headers, "authorization").startswith("AWS4-")


def stand_in_credentials() -> dict[str, str]:
    """For a replay. The user's own stay, since the agent's tools may need them."""
    has_own = any(map(os.environ.get, _SOURCES)) or (Path.home() / ".aws").exists()
    return {} if has_own else {"AWS_ACCESS_KEY_ID": "replay", "AWS_SECRET_ACCESS_KEY": "replay"}


def own_region() -> str:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"


def region_in(url: str) -> str:
    found = _REGION.search(url)
    return found[1] if found else own_region()


def signed(url: str, headers: Headers, body: bytes, service: str, region: str) -> Headers:
    """The headers of a POST, signed with the credentials that the AWS SDKs would find."""
    try:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session
    except ImportError:
        raise InspectorError(
            "signing for AWS needs botocore: run `pipx inject inspector botocore`, or install it "
            "with pip in inspector's environment"
        ) from None
    request = AWSRequest("POST", url, dict(without(headers, *_OF_A_SIGNATURE)), body)
    try:
        SigV4Auth(Session().get_credentials(), service, region).add_auth(request)
    except (BotoCoreError, ClientError) as problem:
        raise InspectorError(f"cannot sign the request for AWS: {problem}") from None
    return tuple(request.headers.items())


def signed_again(url: str, headers: Headers, body: bytes) -> Headers:
    """For a signed request whose body has changed: the same headers, under a new signature."""
    if (found := _SIGNATURE.match(header(headers, "authorization"))) is None:
        return headers
    region, service, names = found.groups()
    kept = without(headers, *_OF_A_SIGNATURE)
    covered = set(names.split(";")) - {"content-length"}
    inside = tuple(pair for pair in kept if pair[0].lower() in covered)
    return signed(url, inside, body, service, region) + without(kept, *covered)
