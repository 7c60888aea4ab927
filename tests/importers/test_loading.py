import pytest

from inspector.importers.loading import load_exchanges, load_profile
from inspector.model.errors import InspectorError
from tests.exporters import samples
from tests.support.traffic import DEMO


def test_profiles_by_name_and_by_file(tmp_path):
    assert [load_profile(name).name for name in (None, "Conservative")] == [
        "current",
        "conservative",
    ]
    with pytest.raises(InspectorError, match="directory; give a file, current or conservative"):
        load_profile(str(path := tmp_path / "limits"))
    path.write_bytes(b"a = '\xe9'")
    with pytest.raises(InspectorError, match="limits: 'utf-8' codec"):
        load_profile(str(path))


def test_progress_is_reported():
    seen = []
    exchanges, problems = load_exchanges([str(DEMO)], seen.append)
    assert (len(exchanges), problems, seen[-1]) == (12, [], 1)


def test_a_file_with_no_turn_is_refused(tmp_path):
    path = samples.write(tmp_path / "log", samples.RECORDS[1:2])
    with pytest.raises(InspectorError, match="log: no exchange in it asks a model to generate"):
        load_exchanges([str(path)])
