"""The demo's agent against its provider, with no recorder between them."""

import httpx
import pytest

from inspector.demo import agent
from inspector.demo.provider import scripted_provider
from inspector.demo.script import LOOPS


@pytest.mark.parametrize(
    ("loop", "statuses", "refusals"),
    [(LOOPS[0], [200] * 4, 1), (LOOPS[1], [200, 400, 200, 200, 200], 1), (LOOPS[2], [200, 400], 0)],
    ids=[loop.dialect for loop in LOOPS],
)
def test_each_loop_slips_once_and_ends(loop, statuses, refusals, monkeypatch, capsys):
    seen = []
    hooks = {"response": [seen.append]}
    with scripted_provider(0) as origin, httpx.Client(trust_env=False, event_hooks=hooks) as client:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", origin)
        agent.run(loop, client, 0)
    assert [response.status_code for response in seen] == statuses
    assert seen[0].headers["content-type"] == "text/event-stream"
    printed = capsys.readouterr().out
    assert printed.splitlines()[0].endswith(f": {loop.prompt}")
    ending = "HTTP 400: " if loop.gives_up else loop.replies[-1][0].text
    assert printed.splitlines()[-1].startswith(f"  {ending}")
    assert printed.count("-> The arguments do not fit the schema.") == refusals
    assert printed.count("HTTP 400: ") == statuses.count(400)
