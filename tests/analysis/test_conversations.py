import pytest

from inspector.rules.session import Session
from tests.rules.wire import (
    HI,
    anthropic,
    call_output,
    exchanges,
    function,
    function_call,
    response,
    responses,
    text,
    tool,
    tool_use,
    user,
)
from tests.support.agent_traffic import CLAUDE, TASK, agent_loop, delegating, done, sent_by


def outline(recorded):
    return [
        (each.name, [turn.number for turn in each.turns], each.spawn and each.spawn.turn.number)
        for each in Session.of(recorded).conversations.all()
    ]


@pytest.mark.parametrize(
    ("order", "main", "sub"), [("tmssmm", [2, 5, 6], [3, 4]), ("tmmsms", [2, 3, 5], [4, 6])]
)
def test_a_sub_agent_belongs_to_its_call_even_in_the_background(order, main, sub):
    assert outline(delegating(order)) == [
        ("title", [1], None),
        ("main", main, None),
        ("sub-agent", sub, 2),
    ]


def test_parallel_and_nested_sub_agents_of_any_client_each_find_their_call():
    first, second = (tool_use(f"t{n}", "ask", input={"q": f"Look into matter {n}."}) for n in "12")
    lead = anthropic(tools=[tool(name="ask")], reply=done() | {"content": [first, second]})
    deeper = tool_use("t3", "Agent", input={"prompt": TASK})
    session = Session.of(
        exchanges(
            lead,
            agent_loop("Look into matter 2.", [deeper], system="Help.")[0],
            *agent_loop("Look into matter 1.", [], system="Help."),
            *agent_loop(TASK, [], system="Count."),
        )
    )
    assert [(c.name, c.spawn.call.id, c.depth) for c in session.conversations.all()[1:]] == [
        ("sub-agent", "t2", 1),
        ("sub-agent 2", "t1", 1),
        ("sub-agent 3", "t3", 2),
    ]


def test_another_user_who_asks_what_a_call_asks_is_no_sub_agent():
    search = tool_use("t1", "Bash", input={"query": TASK})
    calling, answering = agent_loop("Hi", [search], system="Lead.")
    same_agent, other_agent = (agent_loop(TASK, [], system=each)[0] for each in ("Lead.", "Else."))
    assert outline(exchanges(calling, same_agent))[1] == ("#2", [2], None)
    assert outline(exchanges(calling, answering, other_agent))[1] == ("#2", [3], None)


def test_a_fork_is_told_by_its_headers_though_it_resends_its_parents_history():
    tools, spawn = [function(name="spawn_agent")], function_call("call_0123456789", "spawn_agent")
    history = HI, spawn, call_output("call_0123456789")
    codex = (("user-agent", "codex_exec/0.177.4"), ("thread-id", "a"))
    child = (codex[0], ("thread-id", "b"), ("x-codex-parent-thread-id", "a"))
    recorded = exchanges(
        *sent_by(codex, responses(generate=False, reply=response())),
        *sent_by(codex, responses(tools=tools, reply=response(spawn))),
        *sent_by(child, responses(*history, HI, tools=tools)),
        *sent_by(codex, responses(*history, tools=tools)),
    )
    assert outline(recorded) == [
        ("warm-up", [1], None),
        ("main", [2, 4], None),
        ("sub-agent", [3], 2),
    ]


@pytest.mark.parametrize(
    ("system", "name"),
    [
        ("You are a title generator.", "title"),
        ("Write a brief title for the chat below.", "title"),
        ("You are a task routing model.", "router"),
        ("Summarize the conversation so far.", "compaction"),
        ("You are a helpful router support agent.", "#1"),
        ("Write a title for this poem.", "#1"),
        ("What is the title of the next session?", "#1"),
    ],
)
def test_a_request_with_no_tools_is_named_by_its_instructions(system, name):
    assert outline(exchanges(anthropic(system=system)))[0][0] == name
    assert outline(exchanges(anthropic(system=system, tools=[tool()])))[0][0] == "main"


def test_a_coding_agents_other_requests_and_its_compaction():
    tools, summarize = [tool()], "Your task is to create a detailed summary of the conversation."
    turns = sent_by(
        CLAUDE,
        anthropic(max_tokens=1),
        anthropic(user(text("With no tools"))),
        anthropic(user(text("Go")), tools=tools),
        anthropic(user(text("Is this command safe?"))),
        anthropic(user(text("Go")), user(text(summarize)), tools=tools),
        anthropic(user(text("A summary")), tools=tools),
    )
    names = [name for name, _, _ in outline(exchanges(*turns))]
    assert names == ["warm-up", "#2", "main", "side", "compaction", "main"]
