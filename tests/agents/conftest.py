import os
import subprocess
from pathlib import Path

import pytest

from tests.agents.programs import PROGRAMS


@pytest.fixture(scope="session")
def modules(request):
    """The four agents take 1.6 GB, so they are kept between runs. AGENTS_DIR names the place."""
    folder = Path(os.environ.get("AGENTS_DIR") or request.config.cache.mkdir("agents"))
    packages = [program.package for program in PROGRAMS.values()]
    install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *packages]
    subprocess.run(install, check=True)
    return folder / "node_modules"
