"""An agent that runs the scripted loops. Like an SDK, it finds its provider in the environment."""

import os
import sys
import time
from urllib.parse import urlsplit

import httpx

from inspector.demo.script import LOOPS, RESULTS, SYSTEM, TOOLS, Loop
from inspector.dialects import DIALECTS
from inspector.dialects.replies import read_reply
from inspector.model.canonical import Call, Request, Result, Text, Toolset
from inspector.model.jsontext import dumps
from inspector.model.pointer import resolve
from inspector.providers import routes
from inspector.providers.addressing import authentication_for


def _run_tool(call: Call, loop: Loop) -> Result:
    refused = call.id in loop.bad_calls
    text = "The arguments do not fit the schema." if refused else dumps(RESULTS[call.name])
    print(f"  {call.name}({dumps(call.arguments)}) -> {text}")
    return Result(call.id, call.name, (Text(text),), is_error=refused)


def run(loop: Loop, client: httpx.Client, pause: float) -> None:
    dialect = DIALECTS[loop.dialect]
    access = authentication_for(dialect)
    target = urlsplit(dialect.url(loop.model, True))
    # Every route leads to the one scripted provider.
    base = os.environ[routes()["anthropic"].variable]
    url = base + target.path + (f"?{target.query}" if target.query else "")
    headers = {access.header: access.prefix + "demo", "content-type": "application/json"}
    system, tools = (Text(SYSTEM),), Toolset(TOOLS)
    request = Request(model=loop.model, system=system, toolset=tools, stream=True, max_tokens=1024)
    body = dialect.opening_request(request, loop.prompt)
    history = resolve(body, dialect.history_at(body))
    print(f"{dialect.label}: {loop.prompt}")
    slip = loop.slip
    while True:
        content = dumps(body).replace(*slip) if slip else dumps(body)
        response = client.post(url, headers=headers, content=content)
        reply = read_reply(dialect, response.status_code, response.content)[0]
        if reply.error:
            print(f"  HTTP {response.status_code}: {reply.error.message}")
            if not slip:
                sys.exit(1)
            if loop.gives_up:
                return
            slip = None
        elif not reply.calls:
            print(f"  {reply.text}")
            return
        else:
            time.sleep(8 * pause * len(reply.calls))
            history += dialect.write_messages("assistant", reply.parts)
            results = [_run_tool(call, loop) for call in reply.calls]
            history += dialect.write_messages("user", results)


if __name__ == "__main__":
    with httpx.Client(trust_env=False, headers={"user-agent": "scripted-agent"}) as session:
        for each in LOOPS:
            run(each, session, float(sys.argv[1]))
