import pytest

from inspector.providers.limits import Profile
from inspector.rules.examples import Example, examples
from inspector.rules.registry import RULES
from inspector.rules.session import Session

STYLE_NOTES = {"no-description", "open-object"}
"""The examples are kept short, so most have these."""
PARAMETERS = "/tools/0/functionDeclarations/0/parameters"
PLACES = {
    "cache-break": "2 request warning /system",
    "cache-miss": "2 request note",
    "context-overflow": "1 request error /messages/2/content",
    "context-nearly-full": "1 request warning /messages/2/content",
    "tool-failing": "1 request warning /messages/6/content",
    "gateway-request": "1 request warning /tool_choice",
    "gateway-reply": "1 response warning /choices/0/message",
    "over-budget": "1 response error",
    "tool-shape": "1 request error /tools/0",
    "strict-misplaced": "1 request warning /tools/0/strict",
    "tool-name": "1 request error /tools/0/name",
    "duplicate-tool": "1 request error /tools/1/name",
    "tool-count": "1 request error /tools",
    "all-tools-deferred": "1 request error /tools",
    "description-length": "1 request error /tools/0/function/description",
    "input-example": "1 request error /tools/0/input_examples/0/a",
    "no-description": "1 request note /tools/0",
    "open-object": "1 request note /tools/0/input_schema",
    "schema-drift": "2 request note /tools/0/input_schema",
    "schema-invalid": "1 request error /tools/0/input_schema/properties/a/type",
    "schema-root": "1 request error /tools/0/input_schema/type",
    "schema-reference": "1 request warning /tools/0/input_schema/properties/a/$ref",
    "required-unknown": "1 request warning /tools/0/input_schema/required/0",
    "array-items": f"1 request error {PARAMETERS}/properties/a",
    "property-name": "1 request error /tools/0/input_schema/properties/$filter",
    "schema-depth": f"1 request error {PARAMETERS}" + "/properties/a" * 32,
    "gemini-subset": f"1 request error {PARAMETERS}/properties/a/const",
    "strict-open-object": "1 request error /tools/0/input_schema",
    "strict-optional-property": "1 request error /tools/0/parameters/required",
    "strict-keyword": "1 request error /tools/0/input_schema/properties/a/minimum",
    "strict-size": "1 request error /tools/0/parameters",
    "strict-budget": "1 request error /tools",
    "choice-shape": "1 request error /tool_choice",
    "choice-undeclared": "1 request error /tool_choice/name",
    "choice-without-tools": "1 request error /tool_choice",
    "choice-names-mode": "1 request error /toolConfig/functionCallingConfig/allowedFunctionNames",
    "choice-with-thinking": "1 request error /tool_choice/type",
    "choice-unsupported-by-model": "1 request error /tool_choice/type",
    "tools-with-reasoning": "1 request error /reasoning_effort",
    "choice-disobeyed": "1 response warning /content/0",
    "arguments-not-json": "1 response error /output/0/arguments",
    "arguments-truncated": "1 response error /output/0/arguments",
    "arguments-concatenated": "1 response error /output/0/arguments",
    "arguments-double-encoded": "1 response error /output/0/arguments",
    "arguments-doubtful": "1 response warning /output/0/arguments",
    "arguments-schema": "1 response error /content/0/input/a",
    "argument-stringified": "1 response error /content/0/input/a",
    "schema-uncheckable": "1 response note /content/0/input",
    "unknown-tool": "1 response error /content/0/name",
    "call-id": "1 response error /content/1/id",
    "repeated-call": "1 response warning /output/0",
    "calls-ignored": "3 response warning /output/0",
    "script-unknown-tool": "1 response error /output/0/input",
    "script-failed": "1 request warning /input/2/output",
    "output-schema": "1 response error /choices/0/message/content",
    "result-schema": "1 request warning /input/2/output",
    "prefill": "1 request error /messages/1",
    "tools-missing": "1 request error /messages/2/content/0",
    "text-beside-results": "1 request error /messages/2/content/1",
    "max-tokens-too-low": "1 request error /max_output_tokens",
    "context-truncated": "1 response warning /prompt_eval_count",
    "provider-error": "1 response error /error",
    "reply-failed": "1 response error /candidates/0/finishReason",
    "refusal": "1 response warning /stop_reason",
    "empty-reply": "1 response warning /candidates/0/content",
    "call-as-text": "1 response warning /content/0",
    "stream-incomplete": "1 response error /choices/0/message",
    "stream-misnumbered": "1 response warning /choices/0/message/tool_calls/1",
    "transport-failure": "1 response error",
    "unreadable-body": "1 response error",
    "missing-result": "1 request error /input/1",
    "orphan-result": "1 request error /input/2/call_id",
    "duplicate-result": "1 request error /messages/2/content/1/tool_use_id",
    "result-order": "1 request error /messages/2/content/0",
    "duplicate-call-id": "1 request error /messages/3/content/0/id",
    "unverifiable": "1 request note /input/0/call_id",
    "call-turn-order": "1 request error /contents/0/parts/0",
    "result-echo": "1 request warning /contents/2/parts/0/functionResponse/name",
    "running-result": "1 request error /messages/2/content/0/status",
    "server-call-open": "1 request error /messages/2/content/1",
    "field-type": "1 request error /input/1/arguments",
    "empty-content": "1 request error /messages/1/tool_calls",
    "id-form": "1 request error /messages/1/content/0/id",
    "id-length": "1 request error /input/1/call_id",
    "duplicate-item": "1 request error /input/2/id",
    "size-limit": "1 request error /input/2/output",
    "call-altered": "2 request warning /messages/1/content/0/input",
    "cache-marks": "1 request error /tools/4/cache_control",
    "budget-over-limit": "1 request warning /thinking/budget_tokens",
    "stream-grammar": "1 response warning /choices/0/finish_reason",
    "stop-mismatch": "1 response warning /stop_reason",
    "argument-garbled": "1 response warning /content/0/input/city",
    "result-serialized": "1 request warning /input/2/output",
    "call-dropped": "2 request warning /messages/1",
    "refused-setting": "1 request error /tool_choice",
    "refused-tool": "1 request error /tools/0/function/name",
    "refused-message": "1 request error /messages/1/reasoning_content",
    "field-dropped": "2 request warning /messages/1",
    "request-type": "1 request warning /messages/0/content/0/parsed_output",
    "reasoning-item-missing": "2 request error /input/1",
    "reasoning-item-alone": "1 request error /input/1",
    "reasoning-not-stored": "1 request error /input/1",
    "state-not-stored": "2 request error /previous_response_id",
    "thinking-signature": "1 request error /messages/1/content/0",
    "thinking-altered": "2 request error /messages/1/content",
    "thinking-prefix": "2 request warning /messages/1/content/0",
    "thought-signature": "1 request error /contents/1/parts/0",
}


def findings(rule, *, good):
    example = examples()[rule]
    session = Session.of(example.exchanges(good=good), Profile.from_toml(example.limits, set()))
    assert session.problems == []
    return [
        (each.rule, f"{each.turn} {each.side} {each.severity} {each.pointer}".strip())
        for each in session.findings
        if each.rule == rule
        or each.rule not in (*STYLE_NOTES, "provider-error", "context-nearly-full")
    ]


def test_every_rule_has_an_example():
    assert examples().keys() == RULES.keys() == PLACES.keys()


@pytest.mark.parametrize(("rule", "place"), PLACES.items(), ids=PLACES)
def test_the_bad_example_breaks_its_rule_alone_and_the_good_one_breaks_none(rule, place):
    assert findings(rule, good=False) == [(rule, place)]
    assert findings(rule, good=True) == []


def test_an_example_is_shown_as_a_diff():
    example = Example("anthropic", '> {}\n«! reset¦»\n< {"a":«1¦2»}\n«¦~ [DONE]»')
    assert list(example.diff()) == [
        "  request {}",
        "- failure reset",
        '- reply   {"a":1}',
        '+ reply   {"a":2}',
        "+ event   [DONE]",
    ]


@pytest.mark.parametrize(
    ("line", "status", "response"),
    [
        ("< [⟨#,⟩×3-1]", 200, b"[0,1,2,-1]"),
        ('< {"error":{}}', 400, b'{"error":{}}'),
        ("~ {}", 200, b"data: {}\n\n"),
    ],
)
def test_the_lines_of_a_reply(line, status, response):
    [exchange] = Example("openai-chat", "> {}\n" + line).exchanges(good=True)
    assert exchange.url == "https://api.openai.com/v1/chat/completions"
    assert (exchange.status, exchange.response) == (status, response)
