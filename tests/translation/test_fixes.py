import pytest

from inspector.dialects import DIALECTS
from inspector.translation.fixes import fix_tools
from inspector.translation.translate import Translator
from tests.support.traffic import Turn, analyse

PARAMETERS = {"type": "object", "properties": {}}
LATE_TOOL = {
    "type": "function",
    "name": "late",
    "parameters": PARAMETERS,
    "output_schema": {"a": 1},
}
OPENING = {
    "model": "gpt-5.5",
    "input": [
        {"role": "user", "content": "Hi"},
        {"type": "additional_tools", "tools": [LATE_TOOL]},
    ],
}
SEQUEL = {"model": "gpt-5.5", "previous_response_id": "resp_0", "input": "Go on."}


def session_of(*requests):
    return analyse(
        Turn("openai-responses", request, {"id": f"resp_{n}", "status": "completed", "output": []})
        for n, request in enumerate(requests)
    )


@pytest.mark.parametrize("requests", [[OPENING], [OPENING, SEQUEL]], ids=["sent", "stored"])
def test_a_tool_declared_in_the_history_keeps_its_own_fields(requests):
    fixed = fix_tools(session_of(*requests), DIALECTS["openai-responses"], strict=False)
    assert fixed.tools == [LATE_TOOL | {"strict": False}]


def test_the_loss_of_such_a_field_points_into_the_history():
    translator = Translator(DIALECTS["anthropic"])
    translator.exchanges(session_of(OPENING).turns)
    lost = [loss.pointer for loss in translator.losses if "output_schema" in loss.what]
    assert lost == ["/input/1/tools/0/output_schema"]
