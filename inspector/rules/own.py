"""A user's own rules, from a Python file. docs/ci.md describes the interface."""

import re
import runpy
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec.structs import replace

from inspector.analysis.turn import Step
from inspector.model.canonical import Call, Tool
from inspector.model.errors import InspectorError
from inspector.model.finding import SEVERITIES, Fault, Severity
from inspector.model.jsontext import Json
from inspector.rules.registry import RULES
from inspector.rules.rule import Context, Rule

type OwnCheck = Callable[[Any], str | Iterable[str] | None]


def _faults(check: OwnCheck, subject: Json, at: str) -> Iterator[Fault]:
    try:
        said = check(subject) or ()
        yield from (Fault(at, str(each)) for each in ([said] if isinstance(said, str) else said))
    except SystemExit:
        raise RuntimeError("a rule may not exit") from None


def rule(
    name: str,
    *,
    on: Literal["call", "result", "tool"] = "call",
    severity: Severity = "error",
    fix: str = "",
) -> Callable[[OwnCheck], Rule]:
    """Makes a rule of a function that returns or yields a message for each fault."""
    if not re.fullmatch("[a-z]+(-[a-z]+)*", name):
        raise ValueError(f"{name!r} is not lower-case words with hyphens between")
    if severity not in SEVERITIES or on not in ("call", "result", "tool"):
        raise ValueError("`on` is call, result or tool, and `severity` is error, warning or note")

    def made(check: OwnCheck) -> Rule:
        def of_node(node: Call | Tool, _context: Context) -> Iterator[Fault]:
            return _faults(check, node, node.pointer)

        def of_results(step: Step, _context: Context) -> Iterator[Fault]:
            for result, sent in ((link.result, link.sent) for link in step.links):
                named = replace(result, name=sent.call.name) if sent else result
                yield from _faults(check, named, step.pointer + result.pointer)

        meaning = " ".join((check.__doc__ or "One of your own rules.").split())
        return Rule(
            *(name, severity, meaning, fix or meaning, "Your own rule."),
            any_host=True,
            on_call=of_node if on == "call" else None,
            on_tool=of_node if on == "tool" else None,
            on_step=of_results if on == "result" else None,
        )

    return made


def add_rules_from(path: str) -> None:
    """Runs the file. Its rules then hold for every session of this process."""
    try:
        found = [each for each in runpy.run_path(path).values() if isinstance(each, Rule)]
    except (Exception, SystemExit) as problem:
        frames = traceback.extract_tb(problem.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == path]
        raise InspectorError(f"{path}{''.join(lines[-1:])}: {problem}") from None
    if not found:
        raise InspectorError(f"{path}: it has no function with @rule(...) on it")
    for each in found:
        if RULES.setdefault(each.id, each) is not each:
            raise InspectorError(f"{path}: there is a rule {each.id} already; choose another name")
