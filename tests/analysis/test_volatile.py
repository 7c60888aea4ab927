import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.volatile import Volatility
from inspector.proxy.interceptors.replay.digests import SteadyDigests
from inspector.rules.session import Session
from inspector.translation.diff import differences
from tests.rules.wire import anthropic, candidate, declarations, exchanges, gemini
from tests.support.agent_traffic import sent_by

steady = Volatility(("dates", "ids", "folders")).steady


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("on 2027-01-04T09:30:00.120+01:00.", "on 2028-12-31T23:00:59Z."),
        ("Monday, January 4, 2027", "Tuesday, May 12, 2027"),
        ("Mon Jan  4 03:31:43 -12 2027", "Tue Jan 12 17:01:02 UTC 2027"),
        ("Mon, 04 Jan 2027 09:30:00 GMT", "Sun, 14 Feb 2027 19:31:07 GMT"),
        ("4.1.2027 or 2027年1月4日", "14.12.2027 or 2027年12月14日"),
        ("It is 9:30 AM. Today is Monday.", "It is 11:05 PM. Today is Friday."),
        ("3 passed in 0.12s", "3 passed in 11.50s"),
        ("Wall time: 0 seconds, took 12ms", "Wall time: 0.4 seconds, took 7 ms"),
        ({"elapsed_ms": 12, "at": 1799076610.5}, {"elapsed_ms": 340, "at": 1801076610}),
        ("7e363726-3efe-477e-bead-969cfa85fc9b", "01a2e152-7ffa-70a0-bdc0-30cb7d5a59c7"),
        ("ses_d1ead5b03ffediwroWX8ggjVyw at 77538c4", "ses_d1eabc33fffeGe9SJryXU5uXyW at b5e642c"),
        ("PGID: 2955, /tmp/tmpab12cd_x/f", "PGID: 31, /tmp/tmpzzyyxxww/f"),
        ({"request_id": "r-1"}, {"request_id": "r-22"}),
        (
            '{"out":"a\\nMon Jan  4 03:31:46 UTC 2027\\n"}',
            '{"out":"a\\nTue Jan  5 05:00:00 UTC 2027\\n"}',
        ),
        ("-rw-r--r-- 1 ann staff  16 Jan  4 03:31 a", "-rw-r--r-- 1 bo bo 16 Feb 11 13:00 a"),
    ],
)
def test_what_differs_in_every_run_does_not_count(one, other):
    assert steady(one) == steady(other)
    assert Volatility(()).steady(one) != Volatility(()).steady(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a table at 19:00", "a table at 20:00"),
        ("wait 5 minutes, then 5 seconds", "wait 5 minutes, then 9 seconds"),
        ("order 12345678 costs 19.99", "order 12345679 costs 19.99"),
        ("version 1.2.3", "version 1.2.4"),
        ("ticket T-7", "ticket T-8"),
        ({"id": 1, "duration_days": 3}, {"id": 1, "duration_days": 4}),
        ({"n": 1}, {"n": "1"}),
        ("get_weatherforecasttoday", "get_weatherforecastlater"),
        ("-rw-r--r-- 1 ann ann 16 Jan  4 03:31 a", "-rw-r--r-- 1 ann ann 17 Jan  4 03:31 a"),
        ("Marketing 2000", "Margin 2001"),
        ('print("a\\nb")', 'print("a\nb")'),
        ("Platform: 4", "Platform: 5"),
    ],
)
def test_what_a_person_or_a_tool_meant_counts(one, other):
    assert steady(one) != steady(other)


def test_folders_count_as_one_only_as_whole_paths():
    folders = Volatility(
        (), folders=dict.fromkeys(["/a/b", "/a/b/c d", "C:\\new"], "<folder>")
    ).steady
    assert folders("/a/b/c d/e, /a/b. file:///a/b") == "<folder>/e, <folder>. file://<folder>"
    assert folders("/a/bc /x/a/b /a/b.txt") == "/a/bc /x/a/b /a/b.txt"
    assert folders({"path": "C:\\new"}) == '{"path":"<folder>"}'


@pytest.mark.parametrize(
    ("client", "own", "users"),
    [
        ("claude-cli/2", "x-anthropic-billing-header: cch=1;\n - Platform: linux", "Platform 9"),
        (
            "claude-cli/2",
            "<system-reminder>\nStatus: clean\n</system-reminder>",
            "<system-reminder>\nContents of CLAUDE.md: be brief\n</system-reminder>",
        ),
        (
            "codex_exec/0",
            "<environment_context><shell>sh</shell></environment_context>",
            "<a>b</a>",
        ),
        ("GeminiCLI/0", "Showing up to 200 items:\n\n/p/\n├───a\n└───b/", "Showing a file"),
        ("opencode/1", "  Is directory a git repo: yes", "Is it a git repo?"),
    ],
)
def test_a_coding_agents_own_text_does_not_count_in_its_traffic_alone(client, own, users):
    turns = Session.of(exchanges(*sent_by((("user-agent", client),), anthropic()))).turns
    known = Volatility(("clients",), turns).steady
    assert known(f"Go\n\n{own}\n\n{users}") == f"Go\n{users}"
    assert own in Volatility(("clients",)).steady(own)


@given(st.text('0123456789abcdef-:/.\\n" _TZsJanMon<>', max_size=60))
def test_any_text_is_read_and_its_ids_are_in_it(text):
    volatility = Volatility(("dates", "ids", "folders"))
    assert len(volatility.steady(text)) <= 2 * len(text) + 6
    assert all(name in volatility.spelled(text) for name in volatility.generated(text))


@pytest.mark.parametrize(("client", "is_same"), [("GeminiCLI/1", True), ("curl/8", False)])
def test_the_order_in_which_gemini_cli_lists_its_skills_does_not_count(client, is_same):
    def run(skills):
        schema = {"type": "object", "properties": {"name": {"enum": skills}}}
        turn = gemini(tools=declarations(schema, "activate_skill"), reply=candidate({"text": "Hi"}))
        return Session.of(exchanges(turn | {"request_headers": (("user-agent", client),)}))

    first, second = run(["a", "b"]), run(["b", "a"])
    digests = SteadyDigests(Volatility(("clients",), first.turns), first.turns)
    old, new = (digests.setup(each.turns[0].request) for each in (first, second))
    assert (old == new, not list(differences(first, second))) == (is_same, is_same)
