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


def _with_slip(body: str, loop: Loop) -> str:
    kind, call_id = loop.slip or ("", "")
    if kind == "wrong-id":
        return body.replace(f'"tool_call_id":"{call_id}"', '"tool_call_id":"call_0"')
    return body.replace(',"thoughtSignature":"c2NyaXB0ZWQ="', "") if kind else body


def run(loop: Loop, client: httpx.Client, pause: float) -> None:
    dialect = DIALECTS[loop.dialect]
    access, target = authentication_for(dialect), urlsplit(dialect.url(loop.model, True))
    # Every route leads to the one scripted provider.
    base = os.environ[routes()["anthropic"].variable]
    url = base + target.path + (f"?{target.query}" if target.query else "")
    headers = {access.header: access.prefix + "demo", "content-type": "application/json"}
    request = Request(
        model=loop.model,
        system=(Text(SYSTEM),),
        toolset=Toolset(TOOLS),
        stream=True,
        max_tokens=1024,
    )
    body = dialect.opening_request(request, loop.prompt)
    history = resolve(body, dialect.history_at(body))
    print(f"{dialect.label}: {loop.prompt}")
    careless = True
    while True:
        response = client.post(
            url, headers=headers, content=_with_slip(dumps(body), loop) if careless else dumps(body)
        )
        reply = read_reply(dialect, response.status_code, response.content)[0]
        if reply.error:
            print(f"  HTTP {response.status_code}: {reply.error.message}")
            if not careless:
                sys.exit(1)
            careless = False
        elif not reply.calls:
            print(f"  {reply.text}")
            return
        else:
            time.sleep(8 * pause * len(reply.calls))
            history += dialect.write_messages("assistant", reply.parts)
            history += dialect.write_messages(
                "user", [_run_tool(call, loop) for call in reply.calls]
            )


if __name__ == "__main__":
    with httpx.Client(trust_env=False, headers={"user-agent": "scripted-agent"}) as session:
        for each in LOOPS:
            run(each, session, float(sys.argv[1]))
