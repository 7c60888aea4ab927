"""Makes the pictures in docs/images from the samples. Needs the `dev` extra and DejaVu Sans Mono.

usage: python -m tests.make_screenshots
"""

import asyncio
import os
import tempfile
from pathlib import Path

import resvg_py

from inspector.storage.writer import save_session
from tests.support import costly_loop
from tests.support.screen import terminal
from tests.support.traffic import DEMO, ROOT

PICTURES = {
    "context": ((110, 46), "dark", ["G", "9"]),
    "panes": ((124, 37), "dark", ["n"]),
    "findings": ((110, 30), "dark", ["n", "n", "2"]),
    "overview": ((110, 37), "light", ["7"]),
    "narrow": ((80, 24), "dark", ["n", "n"]),
}


async def main(folder):
    costly = save_session(costly_loop.exchanges(), Path(folder, "refund.session"))
    for name, (size, theme, keys) in PICTURES.items():
        async with terminal(costly if name == "context" else DEMO, size=size) as screen:
            screen.app.use_theme(theme)
            await screen.press(*keys)
            svg = screen.app.export_screenshot().replace("Fira Code", "DejaVu Sans Mono")
        (ROOT / "docs" / "images" / f"{name}.png").write_bytes(
            bytes(resvg_py.svg_to_bytes(svg_string=svg))
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        os.environ.pop("NO_COLOR", None)
        asyncio.run(main(folder))
