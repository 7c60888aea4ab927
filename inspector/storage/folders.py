"""Where files live, and writing them safely."""

import os
import time
from collections.abc import Iterable
from itertools import count
from pathlib import Path
lazy import tempfile

lazy import platformdirs

from inspector.model.errors import InspectorError

SESSION_SUFFIX = ".session"


def data_folder() -> Path:
    return platformdirs.user_data_path("inspector", appauthor=False)


def config_folder() -> Path:
    return platformdirs.user_config_path("inspector", appauthor=False)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("inspector", appauthor=False)


def sessions_folder() -> Path:
    return data_folder() / "sessions"


def bundled(name: str) -> Path:
    """`sessions` or `themes`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    packed = package / "_data" / name
    return packed if packed.is_dir() else package.parent / name


def own_sessions() -> list[Path]:
    return list(sessions_folder().glob("*" + SESSION_SUFFIX))


def samples() -> list[Path]:
    return sorted(bundled("sessions").glob("*.jsonl"))


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    path, numbers = folder / f"{stem}{suffix}", count(2)
    while os.path.lexists(path):
        path = folder / f"{stem}-{next(numbers)}{suffix}"
    return path


def create_session_file(wanted: Path | None) -> Path:
    """A new, private file at the wanted path, or under an unused name in the data folder."""
    folder = wanted.parent if wanted else sessions_folder()
    while True:
        path = wanted or unused_path(folder, time.strftime("%Y-%m-%d-%H%M%S"), SESSION_SUFFIX)
        try:
            folder.mkdir(0o777 if wanted else 0o700, parents=True, exist_ok=True)
            path.touch(0o600, exist_ok=False)
            return path
        except FileExistsError:
            if wanted or not folder.is_dir():
                raise InspectorError(f"{path} already exists, and is never overwritten") from None
        except OSError as problem:
            raise InspectorError(f"cannot create {path}: {problem.strerror}") from None


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    """Readers see the old file or the whole new one."""
    try:
        if path.exists() and not path.is_file():
            with path.open("w", encoding="utf-8") as device:
                device.writelines(pieces)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".inspector-")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
                file.writelines(pieces)
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as problem:
        raise InspectorError(f"cannot write {path}: {problem.strerror}") from None
