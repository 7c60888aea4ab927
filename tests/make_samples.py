"""Makes `sessions/` anew from the scripted demo, through the real recorder.

usage: python -m tests.make_samples
"""

import sys
import tempfile
from pathlib import Path

from inspector.cli.serving import Serving, serve
from inspector.demo.provider import scripted_provider
from inspector.importers.loading import load_session
from inspector.storage.writer import save_session
from tests.support.traffic import DEMO

PAUSE = 0.045
PARTS = {
    "anthropic": "anthropic-bad-argument",
    "openai": "openai-wrong-result-id",
    "gemini": "gemini-lost-signature",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, scripted_provider(PAUSE) as origin:
        recorded = str(Path(folder, "demo.session"))
        agent = (sys.executable, "-m", "inspector.demo.agent", str(PAUSE))
        serve(
            Serving(
                command=agent, upstream=(origin,), output=recorded, headless=True, via="base-url"
            )
        )
        turns = load_session([recorded]).turns
    for provider, name in {"": DEMO.stem, **PARTS}.items():
        path = DEMO.with_stem(name)
        path.unlink(missing_ok=True)
        chosen = [turn.exchange for turn in turns if provider in turn.dialect.provider]
        save_session(chosen, path, compress=False).chmod(0o644)
