from inspector import api
from inspector.exporters.markdown import block, code, table
from tests.exporters import samples


def test_recorded_text_cannot_leave_its_markup():
    assert [code(""), code("a`b"), block("```")] == ["` `", "`` a`b ``", "````\n```\n````"]
    assert table(["A"], [["x|y"]]) == "| A |\n| --- |\n| x\\|y |"


def test_a_clean_session_shows_its_last_turn(tmp_path):
    text = api.export(samples.write(tmp_path / "log", samples.CLEAN), "markdown")
    assert text.startswith("## No error or warning in 1 turn\n")
    assert "| 1 | 200 | `Yes.` |" in text


def test_a_refusal_is_quoted(tmp_path):
    text = api.export(samples.write(tmp_path / "log"), "markdown", turns="2")
    assert f"**The provider said** (HTTP 400):\n\n```text\n{samples.WORDS}\n```" in text
    assert f"| 2 | 400 | `` {samples.WORDS} `` |" in text


def test_losses_are_listed(tmp_path):
    text = api.export(samples.write(tmp_path / "log"), "markdown", dialect="gemini")
    assert "| 1 | `/content/0` | dropped | `reasoning state` |" in text


def test_a_long_request_is_left_out(tmp_path):
    ask = samples.ASK | {"system": "Be brief. " * 7000}
    log = samples.write(
        tmp_path / "log", [samples.record(0, "/v1/messages", ask, 200, samples.DONE)]
    )
    assert "### Reproduction\n\nThe request is too long to show." in api.export(log, "markdown")
