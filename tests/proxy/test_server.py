import asyncio

from inspector.proxy.messages import Notice, ReplaySettings, Settings
from inspector.proxy.origins import Origin
from inspector.proxy.server import Entrance, Server


def test_the_recorder_knows_its_own_ports_when_it_is_named_as_an_origin():
    server = Server(Settings(host="box"), None, None)
    server.entrances[8] = Entrance()
    for host, port in (("localhost", 8), ("box", 8)):
        assert server.entrance_for(Origin("http", host, port)) == Entrance()
    for origin in (Origin("http", "localhost", 9), Origin("http", "a.test", 8)):
        assert server.entrance_for(origin) == Entrance(origin, tunnelled=True)


def test_each_warning_is_given_once_and_their_number_is_bounded():
    server = Server(Settings(), None, (reports := []).append)
    for number in range(600):
        server.warn_once(str(number // 2))
    assert reports == [Notice("warning", str(number)) for number in range(200)]


def test_only_an_offline_replay_names_what_leaves_the_machine():
    reports = []
    for live in (False, True):
        server = Server(Settings(replay=ReplaySettings("f", live=live)), None, reports.append)
        server.note_going_out(Origin("http", "localhost", 80))
        server.note_going_out(Origin("http", f"{live}.test", 80))
    text = "traffic for False.test went out for real: it asks no model"
    assert reports == [Notice("warning", text)]


def test_a_task_is_kept_only_while_it_runs():
    async def run():
        server = Server(Settings(), None, None)
        task = server.spawn(asyncio.sleep(0))
        assert server._tasks == {task}
        await task
        assert server._tasks == set()

    asyncio.run(run())
