"""An MCP server on standard input and output, with one tool."""

import json
import sys

TOOL = {
    "name": "lookup",
    "description": "Look up a ticket.",
    "inputSchema": {
        "type": "object",
        "properties": {"ticket": {"type": "string"}},
        "required": ["ticket"],
    },
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    parameters = request.get("params") or {}
    result = {
        "initialize": {
            "protocolVersion": parameters.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "desk", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": "The ticket is open."}]},
    }.get(request["method"], {})
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
