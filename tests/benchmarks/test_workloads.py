"""The benchmarks run too long for CI, so this keeps their inputs in step with the source."""

import pytest

from inspector.dialects import DIALECTS
from inspector.rules.session import Session
from tests.benchmarks.workloads import Script


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_loop_is_one_conversation_with_the_one_fault_that_was_put_in(dialect):
    session = Session.of(Script(dialect).coding_loop(4))
    assert [turn.conversation for turn in session.turns] == [1] * 4
    faults = [(f.turn, f.rule) for f in session.findings if f.severity != "note"]
    assert faults == [(4, "arguments-schema")]
