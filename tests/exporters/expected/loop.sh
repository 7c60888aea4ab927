#!/bin/sh
# Sends recorded requests again. UPSTREAM names another origin for them.
# Redacted: nothing
set -e

# Turn 1
curl -sS -N -g "${UPSTREAM:-https://api.anthropic.com}"/v1/messages \
  -H "x-api-key: ${ANTHROPIC_API_KEY:?}" \
  -H 'content-type: application/json' \
  -H 'anthropic-beta: b1' \
  -H 'anthropic-version: 2023-06-01' \
  --data-binary @- <<'END_OF_BODY'
{"model":"claude-sonnet-5","max_tokens":100,"tools":[{"name":"weather","description":"The forecast for a city.","input_schema":{"type":"object","properties":{"city":{"type":"string"},"unit":{"enum":["c","f"]}},"required":["city"]}}],"tool_choice":{"type":"auto"},"messages":[{"role":"user","content":"Is it cold in Tromsø?"}]}
END_OF_BODY
echo

# Turn 2
curl -sS -N -g "${UPSTREAM:-https://api.anthropic.com}"/v1/messages \
  -H "x-api-key: ${ANTHROPIC_API_KEY:?}" \
  -H 'content-type: application/json' \
  -H 'anthropic-beta: b1' \
  -H 'anthropic-version: 2023-06-01' \
  --data-binary @- <<'END_OF_BODY'
{"model":"claude-sonnet-5","max_tokens":100,"tools":[{"name":"weather","description":"The forecast for a city.","input_schema":{"type":"object","properties":{"city":{"type":"string"},"unit":{"enum":["c","f"]}},"required":["city"]}}],"tool_choice":{"type":"auto"},"messages":[{"role":"user","content":"Is it cold in Tromsø?"},{"role":"assistant","content":[{"type":"thinking","thinking":"I need the forecast.","signature":"c2ln"},{"type":"text","text":"Looking."},{"type":"tool_use","id":"toolu_1","name":"weather","input":{"city":"T","unit":"k"}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"No such unit","is_error":true},{"type":"tool_result","tool_use_id":"toolu_9","content":"-3"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}]}
END_OF_BODY
echo

# Turn 3
curl -sS -N -g "${UPSTREAM:?set UPSTREAM to the origin that this was sent to}"/v1/chat/completions \
  -H "authorization: Bearer ${OPENAI_API_KEY:?}" \
  -H 'content-type: application/json' \
  -H 'anthropic-beta: b1' \
  --data-binary @- <<'END_OF_BODY'
{"model":"gpt-5.5","tools":[{"type":"function","function":{"name":"weather","description":"The forecast for a city.","parameters":{"type":"object","properties":{"city":{"type":"string"},"unit":{"enum":["c","f"]}},"required":["city"]}}}],"messages":[{"role":"user","content":"And in Faro?"}]}
END_OF_BODY
echo
