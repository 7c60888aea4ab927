"""Scripted traffic in the shapes of the coding agents. The prompts are our own."""

from tests.rules.wire import (
    anthropic,
    assistant,
    exchanges,
    message,
    text,
    tool,
    tool_result,
    tool_use,
    user,
)

CLAUDE = (("user-agent", "claude-cli/2.1.358 (external, cli)"),)
TASK = "Count the lines of the notes."
RUNNER = {
    "type": "custom",
    "name": "exec",
    "description": "declare const tools: { run_command(cmd: string): Promise<string>; };",
}


def sent_by(headers, *turns):
    return [turn | {"request_headers": headers} for turn in turns]


def done(words="Done."):
    return message(text(words), stop="end_turn")


def agent_loop(prompt, calls, *, system, result="ok"):
    """One call a turn, and then the answer."""
    history, turns = [user(text(prompt))], []
    tools = [tool(name=name) for name in ("Agent", "Bash")]
    for call in calls:
        turns.append(anthropic(*history, system=system, tools=tools, reply=message(call)))
        history += [assistant(call), user(tool_result(call["id"], content=result))]
    return [*turns, anthropic(*history, system=system, tools=tools, reply=done())]


def title():
    system = "Generate a short title for this session."
    return anthropic(user(text("Survey it.")), system=system, reply=done("A survey"))


def delegating(order="tmssmm", result="ok"):
    """A title (t), a main agent's three turns (m) and its sub-agent's two (s), in this order."""
    spawn = tool_use("toolu_spawn_000001", "Agent", input={"prompt": TASK})
    listing = tool_use("toolu_list_0000001", "Bash", input={"command": "ls"})
    count = tool_use("toolu_count_000001", "Bash", input={"command": "wc"})
    turns = {
        "t": iter([title()]),
        "m": iter(agent_loop("Survey it.", [spawn, listing], system="Lead.")),
        "s": iter(agent_loop(TASK, [count], system="Help.", result=result)),
    }
    return exchanges(*sent_by(CLAUDE, *(next(turns[letter]) for letter in order)))


def script_call(source, call_id="c1"):
    return {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": source}


def script_output(output, call_id="c1", **fields):
    return {"type": "custom_tool_call_output", "call_id": call_id, "output": output, **fields}
