import re

from inspector.dialects import DIALECTS
from inspector.model.finding import Fault
from inspector.providers.limits import Profile, known_limits

CHAT = DIALECTS["openai-chat"]


def test_every_limit_has_a_figure_a_date_and_a_source():
    for limit in known_limits():
        assert (limit.current, limit.conservative) != (None, None), limit
        assert re.fullmatch(r"\d{4}-\d\d", limit.date), limit
        assert limit.source, limit
        assert (limit.confidence == "folklore") == (limit.current is None), limit


def test_a_built_in_limit_is_breached_only_past_its_figure():
    assert list(Profile().breach(CHAT, "tools", 128, "/tools", "tools")) == []
    assert list(Profile().breach(CHAT, "schema-depth", 99, "/tools", "levels")) == []
    message = "tools: 129/128, over the current limit of OpenAI Chat"
    assert list(Profile().breach(CHAT, "tools", 129, "/tools", "tools", "warning")) == [
        Fault("/tools", message, severity="warning", subject="tools")
    ]


def test_the_users_own_limit_is_an_error_on_any_host():
    profile = Profile.from_toml("[limits.openai]\ntools = 2", set())
    assert list(profile.breach(CHAT, "tools", 3, "/tools", "tools", "warning")) == [
        Fault("/tools", "tools: 3/2, over your limit", subject="tools", elsewhere="error")
    ]
