"""A shell script that sends the requests again, with the key from the environment."""

import shlex
from collections.abc import Iterator
from urllib.parse import quote

from inspector.analysis.turn import Turn
from inspector.exporters.sharing import Shareable
from inspector.privacy.display import printable, safe_json
from inspector.privacy.redaction import describe_redactions
from inspector.providers import vendor_of
from inspector.providers.addressing import authentication_for, is_feature_header, recorded_target

_END = "END_OF_BODY"


def command(turn: Turn) -> str:
    vendor, exchange = vendor_of(turn.dialect), turn.exchange
    access = authentication_for(turn.dialect, exchange.url)
    own, target = recorded_target(turn.dialect, exchange.url, turn.model, turn.request.stream)
    # In the shell, ${NAME:-text} gives a default, and ${NAME:?text} stops with a message.
    origin = f"-{own}" if own else "?set UPSTREAM to the origin that this was sent to"
    sent = [(k.lower(), value) for k, value in exchange.request_headers if is_feature_header(k)]
    sent += (pair for pair in vendor.headers if pair[0] not in dict(sent))
    headers = [f"{name}: {printable(value)}" for name, value in sent]
    path = shlex.quote(quote(target, safe="/?&=:%@,+", errors="replace"))
    if_unset = ":-" if access.is_optional else ":?"
    lines = [
        f'curl -sS -N -g "${{UPSTREAM:{origin}}}"{path}',
        f'-H "{access.header}: {access.prefix}${{{access.variables[0]}{if_unset}}}"',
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
        if not (turn.request.is_warm_up or turn.is_redirected):
            yield f"\n# Turn {turn.number}\n{command(turn)}\necho\n"
