"""The shape of the source, as docs/architecture.md describes it."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from inspector.dialects import DIALECTS
from inspector.providers import PROVIDERS
from inspector.providers.limits import known_limits
from inspector.rules.registry import RULES
from tests.support.traffic import ROOT

LAYERS = [
    *("model", "dialects", "providers", "analysis", "privacy", "rules", "translation"),
    *(
        "storage",
        "importers",
        "mending",
        "exporters",
        "api",
        "proxy",
        "demo",
        "tui",
        "cli",
        "pytest_plugin",
    ),
]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in (ROOT / "inspector").rglob("*.py")
}


def imports(module):
    """Lazy imports and those for the type checker too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in inner)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def package_of(module):
    return module.partition(".")[2].partition(".")[0]


def places_of(words, outside):
    return [
        f"{module}:{node.lineno}"
        for module, tree in TREES.items()
        if not module.startswith(outside)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in words
    ]


def test_imports_point_one_way():
    wrong = [
        (module, used)
        for module in TREES
        for used in imports(module)
        if used in TREES and package_of(module) in LAYERS and package_of(used)
        if LAYERS.index(package_of(used)) > LAYERS.index(package_of(module))
    ]
    assert wrong == []
    assert {package_of(module) for module in TREES} == {*LAYERS, "", "__main__"}


def test_no_files_import_each_other_in_a_circle():
    graph = {module: {used for used in imports(module) if used in TREES} for module in TREES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


def test_only_dialects_providers_and_the_demo_name_a_dialect_or_provider():
    homes = ("inspector.dialects", "inspector.providers", "inspector.demo")
    assert places_of({*DIALECTS, *PROVIDERS}, homes) == []
    own_modules = {f"inspector.providers.{name}" for name in ("openai", "anthropic", "google")}
    own_modules |= {
        dialect.read_request.__module__.rpartition(".")[0] for dialect in DIALECTS.values()
    }
    users = {m for m in TREES for used in imports(m) if used.startswith(tuple(own_modules))}
    assert [module for module in users if not module.startswith(homes)] == []


def test_a_rules_id_is_written_once():
    # These words also name a limit, a trait, a stop reason or a fault to inject.
    namesakes = {*(limit.name for limit in known_limits()), "strict-budget", "refusal"}
    namesakes |= {"unknown-tool"}
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    written = Counter(node.value for node in nodes if isinstance(node, ast.Constant))
    counts = {rule: written[rule] for rule in RULES if rule not in namesakes}
    assert {rule: count for rule, count in counts.items() if count != 1} == {}
