"""Themes, which are TOML files, and the one that the user last chose."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Protocol

import msgspec
from msgspec import Meta, Struct
from rich.style import Style
from textual.theme import Theme

from inspector.model.errors import InspectorError
from inspector.storage.folders import bundled, config_folder, write_atomically

DEFAULT_THEME = "dark"
_Colour = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]


class _Colours(Struct, forbid_unknown_fields=True):
    background: _Colour
    surface: _Colour
    selection: _Colour
    border: _Colour
    text: _Colour
    muted: _Colour
    accent: _Colour
    error: _Colour
    warning: _Colour
    note: _Colour
    ok: _Colour
    hit: _Colour


class _Syntax(Struct, forbid_unknown_fields=True):
    key: _Colour
    string: _Colour
    number: _Colour
    constant: _Colour
    punctuation: _Colour


class _ThemeFile(Struct, forbid_unknown_fields=True):
    dark: bool
    ids: Annotated[list[_Colour], Meta(min_length=1)]
    colors: _Colours
    syntax: _Syntax


class Palette:
    """Gives each role in the drawing a style."""

    def __init__(self, name: str, file: _ThemeFile) -> None:
        self.name, self._file = name, file
        self._colours = msgspec.structs.asdict(file.colors) | msgspec.structs.asdict(file.syntax)
        self._styles: dict[tuple[str, str], Style] = {}
        self.monochrome = False

    def style(self, role: str, ground: str = "background") -> Style:
        """A role is a colour's name or `id:N`, with a leading `*` for bold."""
        if (role, ground) not in self._styles:
            name, ids = role.lstrip("*"), self._file.ids
            colour = self._colours.get(name) or ids[int(name.removeprefix("id:")) % len(ids)]
            reverse = name == "hit" or (self.monochrome and ground == "selection")
            self._styles[role, ground] = Style(
                color=colour, bgcolor=self._colours[ground], bold=role[0] == "*", reverse=reverse
            )
        return self._styles[role, ground]

    def textual_theme(self) -> Theme:
        colours = self._file.colors
        return Theme(
            self.name,
            primary=colours.accent,
            accent=colours.accent,
            warning=colours.warning,
            error=colours.error,
            success=colours.ok,
            foreground=colours.text,
            background=colours.background,
            surface=colours.surface,
            panel=colours.selection,
            dark=self._file.dark,
        )


def _read(path: Path) -> str:
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data))


def load_palettes() -> tuple[dict[str, Palette], list[str]]:
    """The bundled themes and the user's own, and what is wrong with any that did not load."""
    palettes, problems = {}, []
    for folder in (bundled("themes"), config_folder() / "themes"):
        for path in sorted(folder.glob("*.toml")):
            try:
                file = msgspec.convert(tomllib.loads(_read(path)), _ThemeFile)
                palettes[path.stem] = Palette(path.stem, file)
            except (OSError, ValueError) as problem:
                problems.append(f"the theme {path.name} is not used: {problem}")
    return palettes, problems


def remembered_theme() -> str:
    with suppress(OSError, ValueError):
        return _read(config_folder() / "theme").strip()
    return DEFAULT_THEME


def remember_theme(name: str) -> None:
    with suppress(InspectorError):
        write_atomically(config_folder() / "theme", [name + "\n"])


class Themed(Protocol):
    """The app, as its widgets need it."""

    @property
    def palette(self) -> Palette: ...
