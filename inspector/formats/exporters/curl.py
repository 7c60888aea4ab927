"""A shell script that sends the requests again, with the key from the environment."""

import shlex
from collections.abc import Iterator
from urllib.parse import quote

from inspector.analysis.turn import Turn
from inspector.dialects.access import ACCESS, RESENT_HEADERS, recorded_target
from inspector.formats.redaction import describe_redactions
from inspector.formats.sharing import Shareable
from inspector.model.text import printable, safe_json

_END = "END_OF_BODY"


def command(turn: Turn) -> str:
    access, exchange = ACCESS[turn.dialect.provider], turn.exchange
    own, target = recorded_target(turn.dialect, exchange.url, turn.model, turn.request.stream)
    origin = f"-{access.origin}" if own else "?set UPSTREAM to the origin that this was sent to"
    key = f"${{{access.key_variables[0]}:?}}"
    headers = [
        f"{name.lower()}: {printable(value)}"
        for name, value in exchange.request_headers
        if name.lower() in RESENT_HEADERS
    ]
    if turn.dialect.name == "anthropic" and not any(
        h.startswith("anthropic-version") for h in headers
    ):
        headers.append("anthropic-version: 2023-06-01")
    path = shlex.quote(quote(target, safe="/?&=:%@,+", errors="replace"))
    lines = [
        f'curl -sS -N -g "${{UPSTREAM:{origin}}}"{path}',
        f'-H "{access.key_header}: {access.key_prefix}{key}"',
        *(f"-H {shlex.quote(line)}" for line in ("content-type: application/json", *headers)),
    ]
    if turn.request.raw:
        # JSON on one line cannot end the quoted here-document, and nothing in it is expanded.
        body = f"<<'{_END}'\n{safe_json(turn.request_body())}\n{_END}"
        return " \\\n  ".join((*lines, f"--data-binary @- {body}"))
    octal = "".join(f"\\{byte:03o}" for byte in bytes(exchange.request))
    return " \\\n  ".join((f"printf '{octal}' |", *lines, "--data-binary @-"))


def write(shared: Shareable) -> Iterator[str]:
    yield "#!/bin/sh\n# Sends recorded requests again. UPSTREAM names another origin for them.\n"
    yield from (f"# Note: {caveat}\n" for caveat in shared.caveats)
    yield f"# Redacted: {describe_redactions(shared.redactions)}\nset -e\n"
    for turn in shared.session.turns:
        if turn.request.is_warm_up or turn.is_redirected:
            continue
        yield f"\n# Turn {turn.number}\n{command(turn)}\necho\n"
