import pytest

from inspector.exporters.destination import write_export
from inspector.model.errors import InspectorError
from tests.exporters import samples


@pytest.mark.parametrize("old", ["notes", '{"format": "inspector-trace", "version": 1}'])
def test_other_files_are_replaced_unless_they_are_inputs(old, tmp_path):
    (path := tmp_path / "out").write_text(old)
    with pytest.raises(InspectorError, match="out is an input"):
        write_export(path, ["new"], [tmp_path / "gone", path])
    write_export(path, ["new"], [tmp_path])
    assert path.read_text() == "new"


def test_a_log_is_a_recording(tmp_path):
    with pytest.raises(InspectorError, match="log is a recording"):
        write_export(samples.write(tmp_path / "log"), ["new"], [])
