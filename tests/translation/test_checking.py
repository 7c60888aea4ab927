"""A translation that is checked in parts must give what it gives whole."""

import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from inspector import api
from inspector.cli import inspector
from inspector.model.body import BodyPool
from inspector.rules.session import Session
from inspector.storage.writer import save_session
from inspector.translation import checking
from tests.rules import wire
from tests.rules.test_shares import interleaved

POOL = BodyPool()
COMMANDS = (
    ("check", "--target", "all"),
    ("check", "--target", "all", "--format", "json"),
    ("audit", "--format", "json"),
)


def with_a_name_that_only_gemini_takes(exchange):
    body = bytes(exchange.request).replace(b'"tool_0"', b'"files.read"')
    return replace(exchange, request=POOL.split(body))


@pytest.mark.parametrize("command", COMMANDS)
def test_parts_give_what_the_whole_gives(command, tmp_path, monkeypatch):
    exchanges = map(with_a_name_that_only_gemini_takes, interleaved("gemini", 1))
    path = str(save_session(exchanges, tmp_path / "s"))
    whole = CliRunner().invoke(inspector, [*command, path]).output
    monkeypatch.setattr(checking, "PART_TURNS", 4)
    assert CliRunner().invoke(inspector, [*command, path]).output == whole
    assert len(re.findall(r'files.read\\?" may not hold', whole)) == 2


def test_parts_that_bear_on_each_other_are_checked_together(monkeypatch):
    reply = wire.completion(wire.tool_call())
    ignored = [wire.chat(tools=[wire.chat_tool()], reply=reply) for _ in range(7)]
    session = Session.of(wire.exchanges(*ignored))
    monkeypatch.setattr(checking, "PART_TURNS", 4)
    assert [each.rule for each in api.check(session, target="anthropic")] == ["calls-ignored"]


def test_a_budget_does_not_start_again_in_each_part(monkeypatch, tmp_path):
    (limits := tmp_path / "limits.toml").write_text("[budget]\ntokens = 2000\n")
    session = api.load(save_session(interleaved("openai-chat", 1), tmp_path / "s"), limits=limits)
    monkeypatch.setattr(checking, "PART_TURNS", 4)
    assert [each.rule for each in api.check(session, target="anthropic")].count("over-budget") == 1
