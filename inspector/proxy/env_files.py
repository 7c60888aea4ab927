"""The base URLs that a client may be given. They say what to decrypt, never where to send."""

import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
lazy import logging

lazy from dotenv import dotenv_values

from inspector.model.patterns import lazy_pattern
from inspector.providers.clients import MODEL_VARIABLE
from inspector.proxy.origins import try_split_url

_TEMPLATES = (".example", ".sample", ".template", ".dist")
_SETTINGS_FOLDERS = ("config", "configs", "conf", "env", "envs", "settings", "secrets")
_URL_NAME = lazy_pattern(r"URL|URI|BASE|ENDPOINT|HOST", re.IGNORECASE)
_GENERIC_NAME = lazy_pattern(r"(API_)?BASE_URL|API_BASE", re.IGNORECASE)


def _paths(command: Sequence[str]) -> Iterable[Path]:
    """Where dotenv libraries look, nearest first, and the places that scripts often name."""
    arguments = (Path(word.removeprefix("--env-file=")).absolute() for word in command[1:])
    # An argument may be a whole prompt. `Path.is_file` would raise for so long a name.
    files = list(filter(os.path.isfile, arguments))
    yield from (path for path in files if "env" in (path.suffix[1:], path.stem.lstrip(".")))
    for start in (*(path.parent for path in files), Path.cwd()):
        yield from (folder / ".env" for folder in (start, *start.parents))
        yield from (path for path in sorted(start.glob(".env.*")) if path.suffix not in _TEMPLATES)
        for folder in (start, *(start / name for name in _SETTINGS_FOLDERS)):
            yield from sorted(folder.glob("*.env"))


def read_env_files(command: Sequence[str]) -> list[dict[str, str]]:
    """The variables of each `.env` that the command might load."""
    found = []
    for path in dict.fromkeys(_paths(command)):
        with suppress(OSError, ValueError):
            # Not a named pipe, as password managers make: reading one would use it up.
            if path.is_file():
                found.append(_variables(path.read_bytes()))
    return found


def _variables(data: bytes) -> dict[str, str]:
    logging.getLogger("dotenv.main").disabled = True  # A bad line is for the client to report.
    values = dotenv_values(stream=io.StringIO(data.decode(json.detect_encoding(data))))
    return {name: value for name, value in values.items() if value}


def model_base_urls(sources: Iterable[Mapping[str, str]]) -> tuple[str, ...]:
    """The values of variables that are named like a model's address."""
    urls: dict[str, None] = {}
    for variables in sources:
        for name, value in variables.items():
            named = _URL_NAME.search(name) and MODEL_VARIABLE.search(name)
            versioned = _GENERIC_NAME.fullmatch(name) and value.rstrip("/").endswith("/v1")
            if (named or versioned) and try_split_url(value.strip()):
                urls[value.strip()] = None
    return tuple(urls)
