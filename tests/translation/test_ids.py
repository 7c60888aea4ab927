"""Translated ids are made in one place."""

import json
import re

from tests.support.running import inspector
from tests.support.screen import in_event_loop, terminal

CALLS = [{"functionCall": {"name": "weather", "args": {"city": city}}} for city in ("Oslo", "Rome")]
RESULTS = [{"functionResponse": {"name": "weather", "response": {"degrees": n}}} for n in (3, 19)]
PROMPT = {"role": "user", "parts": [{"text": "Hi"}]}
ASKED = {"role": "model", "parts": CALLS}
DONE = {"role": "model", "parts": [{"text": "Done"}]}


def entry(history, answer):
    reply = {"candidates": [{"content": answer, "finishReason": "STOP"}]}
    return {
        "request": {
            "method": "POST",
            "url": "http://localhost/v1beta/models/m:generateContent",
            "postData": {"text": json.dumps({"contents": history})},
        },
        "response": {"status": 200, "content": {"text": json.dumps(reply)}},
    }


@in_event_loop
async def test_panes_and_export_agree_on_parallel_calls_with_no_id(tmp_path):
    answered = [PROMPT, ASKED, {"role": "user", "parts": RESULTS}]
    entries = [entry([PROMPT], ASKED), entry(answered, DONE)]
    (capture := tmp_path / "loop.har").write_text(json.dumps({"log": {"entries": entries}}))
    exported = inspector("export", capture, "--as", "anthropic", "--format", "har").stdout
    ids = set(re.findall(r"call_turn\w+", exported))
    assert len(ids) == 2
    async with terminal(capture, size=(240, 90)) as screen:
        assert set(re.findall(r"call_turn\w+", screen.text)) == ids
