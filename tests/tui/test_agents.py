"""The app on a coding agent's session, and the panes on its faults."""

import pytest

from inspector.model.exchange import Exchange
from inspector.storage.writer import save_session
from tests.rules.wire import HI, anthropic, exchanges, message, response, responses, text
from tests.support.agent_traffic import CLAUDE, RUNNER, delegating, script_call, script_output
from tests.support.screen import in_event_loop, terminal
from tests.support.traffic import DEMO


@pytest.fixture
def agent():
    url = "https://api.anthropic.com/api/settings"
    settings = Exchange(method="GET", url=url, request_headers=CLAUDE, status=404)
    return save_session([settings, *delegating("tmmsms")], None)


def listed(screen):
    selection = screen.state.selection
    return [(turn := selection.turn_of(each)) and turn.number for each in selection.exchanges]


@in_event_loop
async def test_it_opens_on_the_main_conversation_with_side_requests_one_key_away(agent):
    async with terminal(agent) as screen:
        assert (screen.state.selection.number, listed(screen)) == (2, [2, 4, 6, 3, 5])
        assert "on the wire" in screen.text and "2 side requests S" in screen.text
        await screen.press("j", "S")
        assert (screen.state.selection.number, listed(screen)) == (4, [None, 1, 2, 4, 6, 3, 5])
        assert "1  title" in screen.text and "4  ↳ sub-agent" in screen.text
        await screen.press("S")
        await screen.answer("colon", "1")
        assert screen.state.selection.number == 1
        await screen.answer("f", "conv:sub")
        assert listed(screen) == [4, 6]


@in_event_loop
async def test_one_key_goes_from_a_call_to_its_sub_agent_and_back(agent):
    async with terminal(agent, size=(80, 40)) as screen:
        assert "↳ sub-agent 2 turns, from turn 4" in screen.text
        await screen.press("a")
        assert "started by Agent in turn 2" in screen.text
        await screen.press("a")
        assert screen.place[:3] == (2, "response", "/content/0")


@in_event_loop
async def test_a_side_request_that_failed_is_not_folded():
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    title = anthropic(system="You are a title generator.", reply=failure, status=529)
    async with terminal(save_session(exchanges(title, anthropic()), None)) as screen:
        assert listed(screen) == [1, 2]


@in_event_loop
async def test_code_mode_shows_the_scripts_tools_and_counts_those_of_the_history():
    declared = {"type": "additional_tools", "role": "developer", "tools": [RUNNER]}
    call = script_call("tools.run_command('a'); tools.run_command('b'); tools.nope()")
    first = responses(HI, declared, reply=response(call))
    second = responses(HI, declared, call, script_output("Script failed"))
    async with terminal(save_session(exchanges(first, second), None), size=(100, 50)) as screen:
        for words in ("script calls run_command ×2, nope (undeclared)", " 1 tool", "script failed"):
            assert words in screen.text


@in_event_loop
async def test_a_wrong_id_is_drawn_and_each_provider_speaks_for_itself():
    async with terminal(DEMO, size=(160, 48)) as screen:
        await screen.press("n")
        for words in ('└ schema "enum": ["celsius"', "recovered in turn 3", "▾ get_weather param"):
            assert words in screen.text
        await screen.press("n")
        assert screen.text.count("answers no call ✗") == screen.text.count("left waiting ✗") == 3
        assert "Anthropic would refuse it" in screen.text
        assert screen.text.count('"message": "Invalid parameter') == 1
        await screen.press("n")
        assert screen.state.selection.number == 7
        await screen.answer("colon", "11")
        assert "no known rule of Anthropic refuses" in screen.text


@in_event_loop
async def test_the_footer_the_preview_and_a_servers_result():
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"title": "Fjords"}]}
    path = save_session(exchanges(anthropic(reply=message(found, text(), stop="end_turn"))), None)
    async with terminal(path, size=(160, 60)) as screen:
        assert "←→ pane" in screen.text
        await screen.press("3")
        assert "←→ pane" not in screen.text and '[{"title":"Fjords"}]' in screen.text
        await screen.press("e")
        await screen.shows("end of the export")
