"""Writes the words that `--anonymize` takes for the protocol's own, from the official SDKs' types.

usage: python -m tests.make_vocabulary
"""

import ast
import textwrap
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from inspector.privacy.anonymize.vocabulary import GENERATED, words_of

TYPES = {
    ("openai", "openai"): (
        "types/chat/*.py",
        "types/responses/*.py",
        "types/shared/*.py",
        "types/completion_usage.py",
    ),
    ("anthropic", "anthropic"): ("types/*.py", "types/shared/*.py", "types/beta/beta_*.py"),
    ("google.genai", "google-genai"): ("types.py", "**/types/interactions/*.py"),
}
OTHER_PRODUCTS = ("managed_agents", "webhook", "tuning", "eval", "video", "vault", "organization")


def names(tree):
    """Of fields, and of the values that `Literal` and enums allow."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and not any(
            word in node.name.lower() for word in OTHER_PRODUCTS
        ):
            for line in node.body:
                if isinstance(line, ast.AnnAssign):
                    yield ast.unparse(line.target)
                elif isinstance(line, ast.Assign) and isinstance(line.value, ast.Constant):
                    yield str(line.value.value)
        elif isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("Literal"):
            yield from (str(n.value) for n in ast.walk(node.slice) if isinstance(n, ast.Constant))


def main():
    words = set()
    for (module, _), patterns in TYPES.items():
        folder = Path(find_spec(module).origin).parent
        for path in (path for pattern in patterns for path in folder.glob(pattern)):
            if not any(word in path.name for word in OTHER_PRODUCTS):
                found = names(ast.parse(path.read_text(encoding="utf-8")))
                words.update(word for name in found for word in words_of(name) if word.isalpha())
    sources = ", ".join(f"{package} {version(package)}" for _, package in TYPES)
    text = textwrap.fill(" ".join(sorted(words)), 100)
    GENERATED.write_text(f"# From the types of {sources}.\n{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
