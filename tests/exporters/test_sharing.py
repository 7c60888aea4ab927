import pytest

from inspector import api
from inspector.exporters.sharing import Options, chosen_finding, prepare
from inspector.model.errors import InspectorError
from tests.exporters import samples

REMAINS = "prompts, arguments and results remain: read them before you post, or anonymize"


@pytest.fixture
def session(tmp_path):
    return api.load(samples.write(tmp_path / "log"))


@pytest.mark.parametrize(("turns", "numbers"), [("2", [2]), ("2-", [2, 3]), ("3, 1 - 1", [1, 3])])
def test_chosen_turns_stand_alone(session, turns, numbers):
    shared = prepare(session.exchanges, Options(turns))
    assert [exchange.turn for exchange in shared.session.exchanges] == numbers


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        (Options(turns="a"), "'a' is not a range of turns"),
        (Options(turns="7"), "no turn is in 7; the turns are 1 to 3"),
        (Options(model="m"), "name the dialect too"),
        (Options(finding="orphan-result@1"), "no finding matches 'orphan-result@1'"),
    ],
)
def test_bad_options_are_refused(session, options, refusal):
    with pytest.raises(InspectorError, match=refusal):
        prepare(session.exchanges, options)


@pytest.mark.parametrize(
    ("spec", "rule", "turn"),
    [
        (None, "arguments-schema", 1),
        ("2", "orphan-result", 2),
        ("open-object", "open-object", 1),
        ("open-object@3", "open-object", 3),
    ],
)
def test_a_finding_is_chosen_by_rule_and_turn(session, spec, rule, turn):
    finding = chosen_finding(spec, session)
    assert (finding.rule, finding.turn) == (rule, turn)


def test_a_warning_goes_first_only_on_a_rejected_request(session):
    findings = {finding.rule: finding for finding in session.findings}
    findings["arguments-schema"].severity = findings["orphan-result"].severity = "warning"
    assert chosen_finding(None, session).rule == "orphan-result"


def test_notes_alone_are_nothing_to_minimize_to(tmp_path):
    with pytest.raises(InspectorError, match="there is no error or warning"):
        api.export(samples.write(tmp_path / "log", samples.CLEAN), minimize=True)


@pytest.mark.parametrize(
    ("options", "caveats", "others"),
    [
        (Options(), [], [REMAINS]),
        (Options(anonymize=True), ["anonymized, and every error and warning is kept"], []),
        (
            Options(minimize=True),
            ["minimized to 1 turn, keeping arguments-schema of turn 1"],
            ["left out: 2 other errors, which --finding can pick", REMAINS],
        ),
        (
            Options(finding="2"),
            ["minimized to 1 turn, keeping orphan-result of turn 2 (now turn 1)"],
            [REMAINS],
        ),
        (
            Options(dialect="gemini", turns="1"),
            [],
            ["1 thing did not cross unchanged; the trace and `inspector audit` list them", REMAINS],
        ),
    ],
)
def test_the_user_is_told_what_was_done(session, options, caveats, others):
    shared = prepare(session.exchanges, options)
    assert (shared.caveats, shared.remarks) == (caveats, caveats + others)


def test_a_finding_that_redaction_changes_is_named(session):
    shared = prepare(session.exchanges, Options(redact=("^[kc]$",)))
    assert shared.caveats == ["redacting could not keep arguments-schema in turn 1"]
    assert shared.remarks[1].startswith("redacted: ")


def test_only_the_providers_other_exchanges_are_kept(tmp_path):
    urls = (
        "https://api.anthropic.com/a",
        "https://api.openai.com/v1/models",
        "https://b.test/v1/models",
    )
    others = [samples.record(1, url, None, 200, {}, "GET") for url in urls]
    session = api.load(samples.write(tmp_path / "log", samples.CLEAN + others))
    kept = prepare(session.exchanges, Options()).session.exchanges
    assert tuple(exchange.url for exchange in kept[1:]) == urls[:2]


def test_an_unexplained_refusal_is_kept_whole_and_named(tmp_path):
    refusal = {"type": "error", "error": {"message": "No"}}
    records = [samples.record(0, "/v1/messages", samples.ASK, 400, refusal)]
    session = api.load(samples.write(tmp_path / "log", records))
    assert prepare(session.exchanges, Options(minimize=True, anonymize=True)).caveats == [
        "minimized to 1 turn, keeping the request of turn 1 whole: "
        "any part of it could be the cause",
        "anonymized; no rule explains the error of turn 1, so its cause may be among the values "
        "that were replaced",
    ]


def test_anonymized_losses_quote_nothing_of_the_source(tmp_path):
    ask = samples.ASK | {"messages": [{"role": "user", "content": [{"type": "zanzibar"}]}]}
    log = samples.write(
        tmp_path / "log", [samples.record(0, "/v1/messages", ask, 200, samples.DONE)]
    )

    def quotes(anonymize):
        losses = prepare(
            api.load(log).exchanges, Options(dialect="gemini", anonymize=anonymize)
        ).losses
        return ["zanzibar" in loss.what for loss in losses]

    assert (quotes(False), quotes(True)) == ([True], [False])
