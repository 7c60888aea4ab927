from inspector import api
from inspector.exporters import curl
from inspector.exporters.sharing import Shareable
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange
from inspector.rules.session import Session

SESSION = Session.of([Exchange(url="/v1/messages", request=BodyPool().split(b"\xff'"))])


def test_a_body_that_is_no_json_is_sent_byte_for_byte():
    script = api.export(SESSION, "curl")
    assert "\n# Turn 1\nprintf '\\377\\047' | \\\n  curl " in script
    assert script.endswith("--data-binary @-\necho\n")


def test_caveats_are_comments():
    assert "\n# Note: it differs\n" in "".join(
        curl.write(Shareable(SESSION, {}, [], [], ["it differs"]))
    )
