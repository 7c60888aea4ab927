"""Checks on recorded traffic that lives outside the project. They skip where it is absent."""

import asyncio
import json
from functools import cache

import pytest

from inspector import api
from inspector.dialects import DIALECTS
from inspector.exporters.sharing import Options, prepare
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.replay.interceptor import Replay
from inspector.proxy.messages import ReplaySettings
from inspector.translation.fixes import fix_tools
from tests.exporters.test_exports import TRACE_SCHEMA, found, reopened
from tests.support.meaning import PAIRING, calls_and_results, validate_reply, validate_request
from tests.support.padding import padded
from tests.support.traffic import CORPUS, problems, rules
from tests.support.translating import check_translation

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus beside the project")
FAULTS = sorted(path for path in CORPUS.glob("faults/*.har") if ".fixed" not in path.name)


@cache
def real():
    paths = (*CORPUS.glob("real/*.har"), *CORPUS.glob("other-apis/*.har"))
    return {path: api.load(path) for path in sorted(paths)}


@pytest.mark.parametrize("target", DIALECTS)
def test_every_real_turn_translates_with_its_calls_and_results(target):
    for path, session in real().items():
        there, _ = check_translation(session, DIALECTS[target])
        assert PAIRING & set(rules(there)) <= set(rules(session)) and not there.problems, path
        back = check_translation(there, session.turns[0].dialect)[0]
        for turn, away, home in zip(session.turns, there.turns, back.turns, strict=True):
            results, calls = calls_and_results(turn)
            for other in (away, home):
                assert [
                    each for each in calls_and_results(other)[0] if each[0][0] != "unknown_tool"
                ] == results, path
                assert (
                    turn.failed
                    or turn.reply.stop == "failed"
                    or calls_and_results(other)[1] == calls
                ), path
            if turn.dialect.name != target:
                validate_request(target, away.request_body())
                if away.exchange.status == 200 and not away.reply.streamed:
                    validate_reply(target, away.reply_body())
        assert fix_tools(session, DIALECTS[target]).remaining == [], path


def test_every_real_file_exports_validly_and_reopens_with_equal_findings(tmp_path):
    for path, session in real().items():
        trace = api.export(session)
        TRACE_SCHEMA.validate(json.loads(trace))
        again = reopened(trace, tmp_path)
        assert found(again) == found(session), path
        assert api.export(again) == trace, path
        assert set(json.loads(trace)["redacted"]) <= {"credential", "account", "user"}, path


def test_anonymizing_keeps_every_real_finding():
    for path, session in real().items():
        remarks = prepare(session.exchanges, Options(anonymize=True)).remarks
        assert remarks[0].startswith("anonymized"), (path, remarks)


@pytest.mark.parametrize("padding", [b"", b" "], ids=["same bytes", "same meaning"])
def test_every_real_file_answers_its_own_requests_with_its_own_replies(padding):
    async def answers(path, session):
        replay = Replay(ReplaySettings(str(path), tolerate=()), lambda _: None)
        for turn in session.turns:
            capture = Capture("POST", turn.exchange.url, ())
            capture.request = [bytes(turn.exchange.request) + padding]
            answer = await replay.request(capture)
            assert (answer.status, b"".join(data for _, data in answer.chunks)) == (
                turn.exchange.status,
                turn.exchange.response,
            ), path

    for path, session in real().items():
        asyncio.run(answers(path, session))


@pytest.mark.parametrize("path", FAULTS, ids=lambda path: path.stem)
def test_each_padded_fault_is_minimized_with_its_finding_kept(path):
    session = api.load(path)
    rule = problems(session)[0].rule
    shared = prepare(padded(session).exchanges, Options(finding=rule))
    assert rule in rules(shared.session)
    assert len(api.export(shared.session).encode()) < (30_000 if rule == "tool-count" else 4_400)


@pytest.mark.parametrize("name", ["mitmproxy.har", "mitmproxy.flows", "claude-tap.ctap.json"])
def test_other_tools_captures(name):
    session = api.load(CORPUS / "imports" / name)
    for rule, offset in (("arguments-schema", 2), ("orphan-result", 3)):
        assert {f.turn for f in session.findings if f.rule == rule and f.turn <= 18} == set(
            range(offset, 19, 3)
        )
    assert "FAKE" not in api.export(session)
