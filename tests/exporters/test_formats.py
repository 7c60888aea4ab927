"""Each format of one small session, byte for byte."""

from importlib.metadata import version
from pathlib import Path

import pytest

from inspector import api
from inspector.exporters import EXPORTERS, format_for
from tests.exporters import samples


@pytest.mark.parametrize("name", EXPORTERS)
def test_the_text_of_each_format(name, tmp_path):
    expected = Path(__file__).parent / "expected" / f"loop{EXPORTERS[name].suffix}"
    text = api.export(samples.write(tmp_path / "log"), name)
    text = text.replace(f'"version":"{version("inspector")}"', '"version":"0"')
    assert text == expected.read_text(encoding="utf-8")


def test_a_files_name_suggests_its_format():
    names = "a.MD", "a.otlp.json", "a.json", ""
    assert [*map(format_for, names)] == ["markdown", "otlp", "trace", "trace"]
