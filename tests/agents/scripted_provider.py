"""Runs a command beside a scripted provider: `scripted_provider.py PORT COMMAND...`.

It plays one loop in each agent's own tools: two calls in parallel, a sub-agent, an MCP tool.
"""

import json
import secrets
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path

from wsproto import ConnectionType, WSConnection, events

SUBTASK = "Count the lines of the notes, and report the number."
NOTES = str(Path("notes.txt").resolve())
_LIST, _COUNT = "ls -l && pwd && date", f"wc -l '{NOTES}'"
_TICKET = {"ticket": "T-7"}
_DELEGATION = {"description": "Count lines", "prompt": SUBTASK}


def _script(*commands):
    calls = ", ".join(f"tools.exec_command({{cmd: {json.dumps(each)}}})" for each in commands)
    return f"notify('started'); for (const ran of await Promise.all([{calls}])) text(ran);"


# By a tool that only that agent declares: the main agent's rounds of calls, and the sub-agent's.
SCRIPTS = {
    "Bash": (
        [
            [("Bash", {"command": _LIST}), ("Read", {"file_path": NOTES})],
            [("Agent", _DELEGATION | {"run_in_background": False})],
            [("ToolSearch", {"query": "select:mcp__desk__lookup", "max_results": 1})],
            [("mcp__desk__lookup", _TICKET)],
        ],
        [[("Bash", {"command": _COUNT})]],
    ),
    "exec": (
        [
            [("exec", _script(_LIST, f"cat '{NOTES}'"))],
            [("collaboration.spawn_agent", {"task_name": "count", "message": SUBTASK})],
            [("collaboration.wait_agent", {"timeout_ms": 60000})],
            [("exec", f"text(await tools.mcp__desk__lookup({json.dumps(_TICKET)}));")],
        ],
        [[("exec", _script(f"sleep 1; {_COUNT}"))]],
    ),
    "run_shell_command": (
        [
            [("run_shell_command", {"command": _LIST}), ("read_file", {"file_path": NOTES})],
            [("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK})],
            [("mcp_desk_lookup", _TICKET)],
        ],
        [
            [("run_shell_command", {"command": _COUNT})],
            [("complete_task", {"result": {"response": "One."}})],
        ],
    ),
    "bash": (
        [
            [("bash", {"command": _LIST}), ("read", {"filePath": NOTES})],
            [("task", _DELEGATION | {"subagent_type": "general"})],
            [("desk_lookup", _TICKET)],
        ],
        [[("bash", {"command": _COUNT})]],
    ),
}


def _is_models(item):
    return item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call")


def next_step(body, history):
    """The next round of calls, or the closing text."""
    declared = json.dumps([body.get("tools"), [item.get("tools") for item in history]])
    script = next((s for tool, s in SCRIPTS.items() if f'"name": "{tool}"' in declared), None)
    if script is None:
        return "Survey of the project"
    told = [n for n, item in enumerate(history) if SUBTASK in json.dumps(item)]
    told = [n for n in told if not _is_models(history[n])]
    rounds = script[1] if told else script[0]
    since = history[told[0] :] if told else history
    done = sum(is_models for is_models, _ in groupby(since, _is_models))
    return rounds[done] if done < len(rounds) else "One line." if told else "All done."


def fresh(prefix):
    return f"{prefix}_{secrets.token_hex(12)}"


def anthropic_events(body):
    step = next_step(body, body["messages"])
    usage = {"input_tokens": 900, "output_tokens": 1}
    message = {"id": fresh("msg"), "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": body["model"], "usage": usage}}
    if type(step) is str:
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": step})]
    else:
        blocks = [
            (
                {"type": "tool_use", "id": fresh("toolu"), "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": piece},
            )
            for name, arguments in step
            for piece in [json.dumps(arguments)]
        ]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        # As from a real model, a path is cut across deltas.
        field = "text" if "text" in delta else "partial_json"
        for start in range(0, len(delta[field]), 9):
            piece = delta | {field: delta[field][start : start + 9]}
            yield {"type": "content_block_delta", "index": index, "delta": piece}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "end_turn" if type(step) is str else "tool_use"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 40}}
    yield {"type": "message_stop"}


def gemini_reply(body):
    if schema := body.get("generationConfig", {}).get("responseJsonSchema"):
        samples = {"string": "simple", "integer": 10, "number": 10}
        fields = schema["properties"].items()
        step = json.dumps({name: samples[field["type"].lower()] for name, field in fields})
    else:
        step = next_step(body, body["contents"])
    if type(step) is str:
        parts = [{"text": step}]
    else:
        parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in step]
        parts[0]["thoughtSignature"] = secrets.token_hex(24)
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 900, "candidatesTokenCount": 40},
    }


STORED = {}


def responses_events(body):
    history = STORED.get(body.get("previous_response_id"), []) + body["input"]
    step = [] if body.get("generate") is False else next_step(body, history)
    output = []
    if type(step) is str:
        content = [{"type": "output_text", "text": step}]
        output = [{"type": "message", "id": fresh("msg"), "role": "assistant", "content": content}]
    else:
        for name, arguments in step:
            namespace, _, name = name.rpartition(".")
            call = {"call_id": fresh("call"), "name": name}
            if type(arguments) is str:
                call |= {"type": "custom_tool_call", "id": fresh("ctc"), "input": arguments}
            else:
                call |= {"type": "function_call", "id": fresh("fc")}
                call["arguments"] = json.dumps(arguments)
            output.append(call | ({"namespace": namespace} if namespace else {}))
    response = {"id": fresh("resp"), "object": "response", "model": body["model"]}
    STORED[response["id"]] = history + output
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(output):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": 900, "output_tokens": 40, "total_tokens": 940}
    response |= {"status": "completed", "output": output, "usage": usage}
    yield {"type": "response.completed", "response": response}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, text, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def stream(self, named):
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in named)
        self.answer("".join(lines), "text/event-stream")

    def do_HEAD(self):
        self.answer("")

    def do_GET(self):
        if self.headers.get("upgrade") != "websocket":
            self.answer("{}")
            return
        socket, text = WSConnection(ConnectionType.SERVER), ""
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        socket.initiate_upgrade_connection(headers, self.path)
        self.wfile.write(socket.send(events.AcceptConnection()))
        self.close_connection = True
        while data := self.rfile.read1():
            socket.receive_data(data)
            for message in socket.events():
                if isinstance(message, events.TextMessage):
                    text += message.data
                    if message.message_finished:
                        for event in responses_events(json.loads(text)):
                            self.wfile.write(socket.send(events.TextMessage(json.dumps(event))))
                        text = ""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path.endswith("/messages"):
            self.stream(anthropic_events(body))
        elif path.endswith("/responses"):
            self.stream(responses_events(body))
        elif path.endswith(":generateContent"):
            self.answer(json.dumps(gemini_reply(body)))
        elif path.endswith(":streamGenerateContent"):
            self.answer(f"data: {json.dumps(gemini_reply(body))}\n\n", "text/event-stream")
        else:
            self.answer('{"input_tokens": 900, "totalTokens": 900}')


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[2:]))
