import pytest

from inspector.rules import checker


@pytest.fixture(autouse=True)
def skipped_checks_would_find_nothing(monkeypatch):
    """Every test of a rule also tests the signs by which its checks are passed over."""
    due_for, missed = checker._BySigns.__missing__, []

    def watched(rule, check):
        def run(subject, context):
            missed.extend((rule.id, fault.message) for fault in check(subject, context))
            return ()

        return rule, run

    def with_the_others(table, key):
        due = due_for(table, key)
        table[key] = due + [watched(*each) for each in table._checks if each not in due]
        return table[key]

    monkeypatch.setattr(checker._BySigns, "__missing__", with_the_others)
    yield
    assert missed == []
