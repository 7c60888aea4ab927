"""A user with a home folder and a project, whose commands can reach nothing but loopback."""

import os
import subprocess
import sys
from pathlib import Path

from tests.agents.programs import TASK
from tests.support.running import INSPECTOR

_OFFLINE = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
_PROVIDER = (sys.executable, str(Path(__file__).with_name("scripted_provider.py")))
_KEYS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY")


class Workplace:
    def __init__(self, program, modules, home, project, zone):
        self.program, self.modules, self.project = program, modules, home / project
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "USER": home.name,
            "PWD": str(self.project),
            "TZ": zone,
            **program.variables,
        }
        files = {**program.files, f"{project}/notes.txt": "Ship on Friday.\n"}
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        self.git("init", "-q")
        self.git("add", ".")
        self.git("commit", "-qm", f"Start the project of {home.name}")

    def git(self, *arguments):
        author = ("-c", "user.name=" + self.variables["USER"], "-c", "user.email=dev@example.com")
        subprocess.run(["git", *author, *arguments], cwd=self.project, check=True)

    def _run(self, *command, task, **variables):
        binary, *options = self.program.command
        agent = (self.modules / binary, *options, task)
        return subprocess.run(
            [*_OFFLINE, *map(str, (*command, "--headless", "--", *agent))],
            cwd=self.project,
            env=self.variables | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )

    def record(self, path, *options):
        recorder = (*INSPECTOR, "record", "--upstream", "http://127.0.0.1:9000", "-o", path)
        options = ("--via", "proxy", *options)
        keys = dict.fromkeys(_KEYS, "stand-in-key-0123456789")
        return self._run(*_PROVIDER, "9000", *recorder, *options, task=TASK, **keys)

    def replay(self, path, *options, task=TASK):
        return self._run(*INSPECTOR, "replay", path, *options, task=task)
