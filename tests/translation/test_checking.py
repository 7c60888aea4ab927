"""A translation that is checked in parts must give what it gives whole."""

import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from inspector.cli import inspector
from inspector.model.body import BodyPool
from inspector.storage.writer import save_session
from inspector.translation import checking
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
