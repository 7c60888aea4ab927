"""The `tool_loop` fixture. Nothing else of inspector is imported until a test uses it."""

import re
from collections.abc import Generator, Iterator
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

# No lazy import: pytest looks at every name in a plugin, which would load it.
if TYPE_CHECKING:
    from inspector.cli.tool_loop import ToolLoop

_LONGEST_NAME = 100
_LOOP = pytest.StashKey["ToolLoop"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--inspector-record",
        action="store_true",
        help="tool_loop: call the provider, and save the recordings anew.",
    )
    parser.addini("inspector_limits", "tool_loop: a limits file.", default="")
    parser.addini("inspector_fail_on", "tool_loop: error or warning.", default="error")


@pytest.fixture
def tool_loop(
    request: pytest.FixtureRequest,
    monkeypatch: pytest.MonkeyPatch,
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[ToolLoop]:
    """Replays this test's recording to the clients that it makes, and fails it on a finding."""
    from inspector.cli.tool_loop import ToolLoop
    from inspector.model.errors import InspectorError

    config, name = request.config, request.node.nodeid.partition("::")[2]
    file = re.sub(r"[^A-Za-z0-9_.-]", lambda odd: f"%{ord(odd[0]):02X}", name.replace("::", "."))
    if len(file) > _LONGEST_NAME:
        file = f"{file[:_LONGEST_NAME]}-{sha256(name.encode()).hexdigest()[:8]}"
    limits, fail_on = config.getini("inspector_limits"), config.getini("inspector_fail_on")
    try:
        loop = ToolLoop(
            Path(request.path.parent, "recordings", request.path.stem, file + ".trace.json"),
            tmp_path_factory.mktemp("inspector"),
            records=config.getoption("--inspector-record"),
            limits=str(config.rootpath / limits) if limits.endswith(".toml") else limits or None,
            fail_on=fail_on,
        )
    except InspectorError as problem:
        raise pytest.fail.Exception(str(problem), pytrace=False) from None
    for variable, value in loop.variables.items():
        monkeypatch.setenv(variable, value)
    request.node.stash[_LOOP] = loop
    yield loop
    loop.stop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Here and not in the fixture's teardown, so that the test fails, and is no error."""
    if (loop := item.stash.get(_LOOP, None)) is None:
        return (yield)
    try:
        yield
    except Exception as problem:
        for line in loop.failures():
            problem.add_note(f"inspector: {line}")
        raise
    if failures := loop.failures():
        pytest.fail("\n".join(failures), pytrace=False)
    loop.save()
    return None
