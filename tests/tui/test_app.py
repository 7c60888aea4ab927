import asyncio
import gc
import itertools
import json
import random
import sys
import threading
import time
import weakref

import httpx
import pytest
from rich.cells import cell_len
from textual import events

from inspector import api
from inspector.importers.session_loader import SessionLoader
from inspector.importers.source import Source
from inspector.model.canonical import Call, Media, Result, Text, Tool
from inspector.proxy.child import Child
from inspector.storage.folders import bundled, config_folder, sessions_folder
from inspector.storage.writer import save_session
from inspector.tui.actions.jumping import to_next
from inspector.tui.keys import ALL_KEYS
from inspector.tui.screens.session import SessionScreen
from inspector.tui.state.live import Live
from inspector.tui.widgets.row_table import RowTable
from tests.proxy.test_recorder import BODY, EVENTS
from tests.rules import wire
from tests.support.running import recording
from tests.support.screen import Terminal, app_on, in_event_loop, terminal
from tests.support.traffic import CORPUS, DEMO, WEATHER, loop, save, weather_call

VIEW_KEYS = "1234567"
HOSTILE = (
    "[/nope] [bold]x \x1b]0;t\x07 \x9b31m \u202eevil 天気🌦️ sk-ant-api03-Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6"
)


@in_event_loop
async def test_one_key_leads_from_a_long_session_to_the_node_and_its_fix(tmp_path):
    rounds = [[weather_call(str(n))] for n in range(300)]
    rounds[250] = [weather_call("bad", city="Oslo", unit="kelvin")]
    async with terminal(save(loop("openai-chat", rounds), tmp_path / "s"), size=(80, 24)) as screen:
        await screen.press("n")
        assert screen.place == (
            251,
            "response",
            "/choices/0/message/tool_calls/0/function/arguments",
            "/unit",
        )
        assert '"unit": "kelvin"' in screen.text and "fix Return the problem" in screen.text


@in_event_loop
async def test_jumps_between_findings_calls_results_declarations_and_keywords():
    async with terminal(DEMO) as screen:
        visited = []
        for key in "ndcrnNsnnc":
            await screen.press(key)
            visited.append(screen.place[:3])
        assert visited[:7] == [
            (2, "response", "/content/1/input/unit"),
            (2, "request", "/tools/0"),
            (2, "response", "/content/0"),
            (3, "request", "/messages/4/content/0"),
            (6, "request", "/messages/3/tool_call_id"),
            (2, "response", "/content/1/input/unit"),
            (2, "request", "/tools/0/input_schema/properties/unit/enum"),
        ]
        assert visited[-1] == (5, "response", "/choices/0/message/tool_calls/0")


@in_event_loop
async def test_the_panes_line_up_by_meaning_and_fold_together():
    async with terminal(DEMO) as screen:
        await screen.press("n")
        assert [
            line.count('"unit": "kelvin"')
            for line in screen.text.split("\n")
            if '"unit": "kelvin"' in line
        ] == [3]
        await screen.press("k", "k", "enter")
        assert '  "unit": "kelvin"' not in screen.text
        await screen.press("left", "v")
        assert (
            "OpenAI Responses · translated" in screen.text
            and '"type": "function_call"' in screen.text
        )


@in_event_loop
async def test_copying_a_value_a_pointer_and_a_pane():
    async with terminal(DEMO) as screen:
        copied = []
        for keys in (("n", "y"), ("p",), ("right", "Y")):
            await screen.press(*keys)
            copied.append(screen.app.clipboard)
        assert copied[:2] == ["kelvin", "/content/1/input/unit"]
        assert (
            json.loads(copied[2])["response"]["candidates"][0]["content"]["parts"][1][
                "functionCall"
            ]["args"]["unit"]
            == "kelvin"
        )


@in_event_loop
async def test_search_and_filters():
    async with terminal(DEMO) as screen:
        await screen.answer("slash", "BRAGA")
        assert screen.place[:3] == (5, "request", "/messages/1/content")
        await screen.press("n")
        assert screen.place[:2] == (5, "response") and "Braga" in screen.text
        await screen.press("escape")
        for text, turns in (
            ("status:4xx", [6, 11]),
            ("provider:openai tool:book", [7, 8]),
            ("sev:error conv:1", [2]),
            ("model:gemini", [10, 11, 12]),
        ):
            await screen.answer("f", text)
            assert [
                screen.state.selection.turn_of(each).number
                for each in screen.state.selection.exchanges
            ] == turns
        await screen.answer("f", "colour:red")
        assert "there is no filter" in screen.text


@in_event_loop
async def test_the_mouse_picks_turns_views_and_rows():
    async with terminal(DEMO) as screen:
        await screen.pilot.click("TurnList", offset=(10, 3))
        assert screen.state.selection.turn.number == 3
        for _ in range(2):
            await screen.pilot.click("RowTable", offset=(60, 2))
        await screen.shows('"input_schema"')
        await screen.pilot.click("#tabs", offset=(26, 0))
        await screen.shows("Transcript · turn 3")


@in_event_loop
async def test_recorded_text_is_never_markup_an_escape_or_a_key(tmp_path):
    call = Call(HOSTILE, HOSTILE, {HOSTILE: HOSTILE})
    turns = loop(
        "anthropic",
        [[Text(HOSTILE), call]],
        prompt=HOSTILE,
        tools=[Tool(name=HOSTILE, description=HOSTILE, schema=WEATHER.schema)],
        stream=True,
    )
    turns[0].headers, turns[0].request["model"] = ((HOSTILE, HOSTILE),), HOSTILE
    async with terminal(save(turns, tmp_path / "s"), size=(200, 50)) as screen:
        await screen.shows("[/nope] [bold]x ␛]0;t␇ <U+009B>31m <U+202E>evil")
        for key in ("n", "w", *VIEW_KEYS, "1", "R", "escape", "e"):
            await screen.press(key)
            assert (
                not {"\x1b", "\x07", "\x9b", "\u202e"} & set(screen.text)
                and "Zk4Q" not in screen.text
            )
            assert key in "Re" or {cell_len(line) for line in screen.text.split("\n")} == {200}


@in_event_loop
async def test_long_results_and_media_are_summarized_until_opened(tmp_path):
    call = weather_call("a")
    result = Result(
        call.id, call.name, (Text("line\n" * 1_000_000), Media("image/png", "QUJD" * 100_000))
    )
    async with terminal(
        save(loop("anthropic", [[call]], results={call.id: result}), tmp_path / "s"), size=(200, 60)
    ) as screen:
        await screen.press("r")
        assert "▸ 5.0 MB" in screen.text and "▸ base64, 300.0 kB" in screen.text
        while screen.state.viewport.cell is None or not screen.place.pointer.endswith("/text"):
            await screen.press("j")
        await screen.press("enter")
        assert screen.text.count("line ") > 10 and len(screen.state.viewport.rows) < 10_000


@in_event_loop
async def test_playback_shows_only_what_was_known():
    async with terminal(DEMO) as screen:
        await screen.press("j", "greater_than_sign")
        assert "2 turns" in screen.text and "error" not in screen.text.split("\n")[0]
        seen = []
        while "1 error" not in screen.text:
            await screen.press("greater_than_sign")
            seen.append(
                screen.state.selection.turn.reply.calls[-1].text
                if screen.state.selection.turn.reply.calls
                else None
            )
        assert '{"city":"Por' in seen and "no result yet" in screen.text
        await screen.press(*["plus"] * 6, "space")
        await screen.shows("12 turns   ✗ 4 errors")


@in_event_loop
async def test_export_by_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with terminal(DEMO) as screen:
        await screen.press("e", "right", "m")
        await screen.shows("keeping orphan-result of turn 6")
        await screen.press("enter")
        await screen.shows("Saved demo.md")
    assert (tmp_path / "demo.md").read_text(encoding="utf-8") == api.export(
        DEMO, "markdown", minimize=True
    )


@in_event_loop
async def test_edit_and_resend_by_key(provider):
    async with terminal(DEMO) as screen:
        await screen.answer("colon", "6")
        await screen.press("R")
        await screen.shows('this result answers "call_0"')
        area = screen.app.screen.area
        area.text = area.text.replace('"call_0"', '"call_trains"')
        await screen.shows("nothing is wrong in this request")
        await screen.press("tab", *provider.url, "ctrl+s")
        await screen.shows("Bergen")
    assert b'"call_0"' not in provider.seen[0].body


@in_event_loop
async def test_a_large_request_is_prepared_beside_the_screen_and_sent_whole(provider, tmp_path):
    request = wire.chat({"role": "user", "content": "word " * 50_000}, wire.tool_message("lost"))
    async with terminal(save_session(wire.exchanges(request), tmp_path / "s")) as screen:
        await screen.press("R", "escape", "R")
        await screen.shows("too much to edit here")
        await screen.shows('the result for "lost" has no call')
        await screen.press("tab", *provider.url, "ctrl+s")
        await screen.shows("Saved as")
    assert json.loads(provider.seen[0].body) == json.loads(json.dumps(request["request"]))


@in_event_loop
async def test_a_turn_that_cannot_be_resent_says_why(tmp_path):
    warm_up = wire.exchanges(wire.responses(generate=False))
    async with terminal(save_session(warm_up, tmp_path / "s")) as screen:
        await screen.press("R")
        await screen.shows("turn 1 is a warm-up")
        assert isinstance(screen.app.screen, SessionScreen)


@in_event_loop
async def test_a_long_session_is_freed_once_it_is_closed(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.tui.screens.session._MANY_TURNS", 3)
    async with terminal(DEMO) as screen:
        loader = SessionLoader.following(DEMO, screen.app.profile)
        session = weakref.ref(loader.session)
        await screen.app.push_screen(SessionScreen([loader], None))
        await screen.settle()
        del loader
        await screen.app.pop_screen()
        await screen.press("j")
        gc.collect()
        assert session() is None


@in_event_loop
async def test_a_patch_is_shown_and_one_key_resends_the_mended_request(provider):
    async with terminal(DEMO, size=(160, 50)) as screen:
        await screen.answer("colon", "6")
        await screen.press("2")
        await screen.shows('/tool_call_id: "call_trains"')
        await screen.press("F")
        await screen.shows("nothing is wrong in this request")
        await screen.press("tab", *provider.url, "ctrl+s")
        await screen.shows("Bergen")
    assert b'"call_0"' not in provider.seen[0].body


@in_event_loop
async def test_compare_puts_real_runs_side_by_side(tmp_path):
    runs = (
        loop(dialect, [[weather_call("a", city=city)]])
        for dialect, city in (("anthropic", "Oslo"), ("gemini", "Bern"))
    )
    async with terminal(
        *(save(turns, tmp_path / name) for name, turns in zip("ab", runs, strict=True))
    ) as screen:
        assert "Anthropic · turn 1 of a" in screen.text and "translated" not in screen.text
        assert any("Oslo" in line and "Bern" in line for line in screen.text.split("\n"))


@in_event_loop
async def test_live_arguments_stream_in_and_following_pauses_when_the_user_moves(provider):
    go_on = threading.Event()

    def halting(handler):
        handler.open_stream()
        handler.chunk(b"".join(EVENTS[:3]))
        go_on.wait(20)
        handler.chunk(b"".join(EVENTS[3:]))
        handler.chunk(b"")

    provider.behave = halting
    with recording(provider.url) as recorder:

        def post():
            return asyncio.create_task(
                asyncio.to_thread(
                    httpx.post, recorder.url + "/v1/messages", content=BODY, timeout=30
                )
            )

        async with terminal(recorder.path, live=Live(recorder, None, ["export A=b"])) as screen:
            await screen.shows("export A=b")
            request = post()
            await screen.shows(r'"{\"city\":\"Cit"')
            go_on.set()
            await request
            await post()
            await screen.shows("2 turns")
            assert screen.state.selection.turn.number == 2
            await screen.press("k")
            await post()
            await screen.shows("3 turns")
            assert screen.state.selection.turn.number == 1
            await screen.answer("b", "always")
            request = post()
            await screen.shows("Holding a request")
            await screen.press("ctrl+f")
            assert (await request).status_code == 400


@in_event_loop
async def test_a_childs_output_is_shown_and_quitting_asks_first(provider):
    child = Child(
        [sys.executable, "-c", "import time; print('\\x1b[31mhello [/nope]'); time.sleep(60)"],
        {},
        capture=True,
    )
    with recording(provider.url) as recorder:
        async with terminal(recorder.path, live=Live(recorder, child, [])) as screen:
            await screen.press("8")
            await screen.shows("hello [/nope]")
            await screen.press("q")
            assert "Stop it and quit?" in screen.text
            await screen.press("n")
            assert screen.app.is_running and "Stop it" not in screen.text
    child.stop()


@in_event_loop
async def test_the_library_lists_opens_and_deletes():
    sessions_folder().mkdir(parents=True)
    save(loop("gemini"), mine := sessions_folder() / "mine.session")
    async with terminal() as screen:
        await screen.shows("12 turns  ✗4")
        await screen.press("enter")
        await screen.shows("mine.session   3 turns")
        await screen.press("o", "x", "y")
        assert not mine.exists() and "mine" not in screen.text


def type_ahead(screen, *keys):
    """All at once, as a terminal delivers keys that were typed while the app was busy."""
    for key in keys:
        screen.app.post_message(events.Key(key, None))


@in_event_loop
async def test_keys_typed_ahead_go_to_the_screen_that_the_earlier_ones_open():
    async with terminal() as screen:
        type_ahead(screen, "enter", "enter")
        await screen.settle()
        assert len(screen.app.screen_stack) == 3 and screen.state.viewport.active
        first = screen.state.loader.name
        type_ahead(screen, "escape", "escape", "j", "enter")
        await screen.settle()
        assert len(screen.app.screen_stack) == 3 and screen.state.loader.name != first


@in_event_loop
async def test_an_unusable_file_ends_the_app_but_not_the_library():
    sessions_folder().mkdir(parents=True)
    (bad := sessions_folder() / "bad.session").write_text('{"log": {"entries": [nonsense')
    async with terminal() as screen:
        await screen.shows("unreadable")
        await screen.pilot.press("enter")
        await screen.shows("Sessions")
        assert [note.severity for note in screen.app._notifications] == ["error"]
    app = app_on(bad)
    await app.run_async(headless=True)
    assert str(bad) in app.failure


@in_event_loop
async def test_a_users_theme_is_offered_and_the_choice_is_remembered():
    (folder := config_folder() / "themes").mkdir(parents=True)
    (folder / "own.toml").write_text((bundled("themes") / "light.toml").read_text())
    (folder / "broken.toml").write_text("dark = 3")
    async with terminal(DEMO) as screen:
        await screen.shows("the theme broken.toml is not used")
        await screen.press("t", "t", "t")
    async with terminal(DEMO) as screen:
        assert screen.app.theme == "own"


@in_event_loop
async def test_the_palette_runs_a_command():
    async with terminal(DEMO) as screen:
        await screen.press("ctrl+p", *"overview")
        await screen.shows("Overview: time")
        await screen.press("enter")
        await screen.shows("first token after")


async def press_at_random(screen, seed, count):
    """Straight to the actions, since a real key press waits for the screen to fall idle."""
    chance = random.Random(seed)
    keys = [key for key in ALL_KEYS if key.keys == "escape" or not isinstance(key.action, str)]
    for key in chance.choices(keys, k=count):
        assert await screen.app.screen.run_action(key.textual_action) is not False
        screen.state.jobs.work_for(1)
        assert screen.app.screen.query_one(RowTable).draw(
            *chance.choice([(140, 30), (80, 12), (9, 3)])
        )


@pytest.mark.parametrize("size", [(140, 44), (80, 24), (20, 6)])
@in_event_loop
async def test_random_keys_never_crash(size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with terminal(DEMO, size=size) as screen:
        await press_at_random(screen, size[0], 600)
        chance = random.Random(size[0])
        await screen.press(
            *chance.choices([*"nNjk/fe?:1234567 zv", "enter", "escape", "escape", "tab"], k=40)
        )
        assert screen.app.is_running


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus beside the project")
@pytest.mark.parametrize("part", range(4))
@in_event_loop
async def test_every_corpus_file_opens_and_takes_random_keys(part):
    files = sorted([*CORPUS.glob("*/*.har"), *CORPUS.glob("imports/*")])
    async with terminal(DEMO) as screen:
        for path in files[part::4]:
            await screen.app.switch_screen(
                SessionScreen([SessionLoader([Source(str(path))], screen.app.profile)], None)
            )
            screen.state.loader.read_all()
            for finding in screen.state.selection.problems():
                to_next(screen.state, 1)
                assert finding in screen.state.findings_here(), (path, finding)
            await press_at_random(screen, path.name, 30)


@in_event_loop
async def test_a_copy_that_a_terminal_would_drop_is_refused(tmp_path):
    async with terminal(save(loop("anthropic", prompt="x" * 2_000_000), tmp_path / "s")) as screen:
        await screen.press("n", "Y")
        await screen.shows("too large to copy")
        assert screen.app.clipboard == ""


@in_event_loop
async def test_loading_goes_on_when_the_process_is_held_up(tmp_path, monkeypatch):
    held_up = itertools.count(step=0.002)
    monkeypatch.setattr("textual._time.get_time", lambda: time.perf_counter() + next(held_up))
    rounds = [[weather_call(str(n))] for n in range(400)]
    async with app_on(save(loop("anthropic", rounds), tmp_path / "s")).run_test() as pilot:
        await Terminal(pilot).shows("401 turns")
