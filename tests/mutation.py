"""Breaks the source in small ways, one at a time, and reports what the nearest tests miss."""

import argparse
import ast
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
NEAREST_TESTS = {
    "privacy": ["tests/privacy", "tests/exporters", "tests/cli/test_verdicts.py"],
    "rules": ["tests/rules", "tests/analysis", "tests/cli/test_verdicts.py"],
    "proxy": ["tests/proxy", "tests/cli/test_verdicts.py"],
    "demo": ["tests/cli/test_agent.py"],
}
OPPOSITES = {ast.Eq: ast.NotEq, ast.In: ast.NotIn, ast.Is: ast.IsNot, ast.Lt: ast.GtE}
OPPOSITES |= {ast.Gt: ast.LtE, ast.And: ast.Or}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
LONGEST_RUN_SECONDS, LONGEST_FILE_SECONDS = 600, 90


def mutations(tree):
    """Each node inside a function that can be changed, with what it becomes."""
    functions = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    for node in dict.fromkeys(inner for function in functions for inner in ast.walk(function)):
        if isinstance(node, ast.If | ast.IfExp):
            yield node.test, f"(not ({ast.unparse(node.test)}))"
        elif isinstance(node, ast.BoolOp):
            yield node, f"({ast.unparse(ast.BoolOp(OPPOSITES[type(node.op)](), node.values))})"
        elif isinstance(node, ast.Compare) and len(node.ops) == 1:
            opposite = ast.Compare(node.left, [OPPOSITES[type(node.ops[0])]()], node.comparators)
            yield node, f"({ast.unparse(opposite)})"
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await):
            yield node, "pass"
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
            yield node, "yield from ()"


def mutated(source, node, text):
    lines = source.splitlines(keepends=True)
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    return before + text.encode() + after


def passes(folder, tests, seconds=LONGEST_RUN_SECONDS):
    """A run that hangs has failed, too."""
    run = subprocess.Popen(
        [sys.executable, "-m", "pytest", "-xq", "--ff", "-p", "no:xdist", *tests],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        return run.wait(seconds) == 0
    except subprocess.TimeoutExpired:
        os.killpg(run.pid, signal.SIGKILL)
        return False


def main():
    parser = argparse.ArgumentParser("python -m tests.mutation", description=__doc__)
    parser.add_argument("source", help="a package, or a folder or file in one")
    parser.add_argument("tests", nargs="*", help="by default the package's nearest")
    parser.add_argument("--sample", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    package = Path(options.source).parts[0]
    tests = options.tests or NEAREST_TESTS.get(package, [f"tests/{package}"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "project")
        shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        source = folder / "inspector" / options.source
        files = sorted(source.rglob("*.py")) or [source]
        every = [(f, *each) for f in files for each in mutations(ast.parse(f.read_bytes()))]
        sample = random.Random(options.seed).sample(every, min(options.sample, len(every)))
        if not passes(folder, tests):
            sys.exit("the tests fail with no mutation")
        killed = 0
        for file, node, text in sample:
            original = file.read_bytes()
            file.write_bytes(mutated(original, node, text))
            # The tests named after the file go first, since a kill ends the run.
            named = [str(each) for each in folder.glob(f"tests/**/test_{file.stem}.py")]
            survived = not named or passes(folder, named, LONGEST_FILE_SECONDS)
            survived = survived and passes(folder, tests)
            file.write_bytes(original)
            shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
            killed += not survived
            place = f"{file.relative_to(folder)}:{node.lineno}"
            print("SURVIVED" if survived else "killed  ", place, text[:80], flush=True)
    print(f"{options.source}: {killed} of {len(sample)} killed, drawn from {len(every)}")


if __name__ == "__main__":
    main()
