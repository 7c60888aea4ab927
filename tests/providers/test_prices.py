from datetime import UTC, datetime

import genai_prices
import pytest

from inspector.model.canonical import Usage
from inspector.model.errors import InspectorError
from inspector.providers import price_table
from inspector.providers.limits import Profile
from inspector.providers.prices import NO_SERVICE, PriceList
from inspector.storage import price_cache

NOON = 1_799_236_800
ANTHROPIC = "https://api.anthropic.com/v1/messages"
OPENAI = "https://api.openai.com/v1/responses"


def own(text):
    return Profile.from_toml(text, set()).prices


@pytest.mark.parametrize("time", [NOON, NOON - 400 * 86_400 + 6 * 3_600])
@pytest.mark.parametrize("tokens", [90_000, 300_000])
@pytest.mark.parametrize(
    ("url", "model"),
    [
        (ANTHROPIC, "claude-sonnet-4-5-20250929"),
        (ANTHROPIC, "claude-opus-4-6"),
        (OPENAI, "gpt-5"),
        ("https://generativelanguage.googleapis.com/v1beta/models", "gemini-2.5-pro"),
        ("https://api.deepseek.com/chat/completions", "deepseek-chat"),
        ("https://bedrock-runtime.us-east-1.amazonaws.com/model/x", "us.amazon.nova-pro-v1:0"),
    ],
)
def test_our_sums_equal_the_librarys(url, model, tokens, time):
    theirs = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=tokens,
            cache_read_tokens=50_000,
            cache_write_tokens=9_000,
            output_tokens=700,
        ),
        model,
        provider_api_url=url,
        genai_request_timestamp=datetime.fromtimestamp(time, UTC),
    )
    ours = PriceList().cost(url, model, Usage(tokens, 50_000, 700, 9_000), time)
    assert ours == pytest.approx(float(theirs.total_price))


def test_a_cache_for_an_hour_and_searches_cost_more():
    usage = Usage(100_000, written=100_000, written_for_hour=100_000, searches=2)
    assert PriceList().cost(ANTHROPIC, "claude-sonnet-4-5", usage, NOON) == pytest.approx(0.62)


@pytest.mark.parametrize(
    "name", ["gpt-4o", "openai/gpt-4o", "openrouter/openai/gpt-4o", "azure/gpt-4o-2024-08-06"]
)
def test_behind_a_gateway_the_name_gives_the_price(name):
    assert PriceList().cost("http://localhost:4000/v1", name, Usage(100_000), NOON) == 0.25


@pytest.mark.parametrize(
    ("url", "model"), [(OPENAI, "our-own"), (OPENAI, ""), (NO_SERVICE, "gpt-4o")]
)
def test_an_unknown_price_is_not_zero(url, model):
    assert PriceList().cost(url, model, Usage(10, 0, 10), NOON) is None
    assert PriceList().window(url, model) is None


def test_the_users_figures_come_before_the_providers_and_those_before_the_tables():
    stated = Usage(1_000_000, 500_000, stated_cost=7.0)
    assert PriceList().cost(OPENAI, "gpt-4o", stated, NOON) == 7
    prices = own('[models."GPT-4*"]\ninput = 2\noutput = 4\ncache_read = 1')
    assert prices.cost(OPENAI, "gpt-4o", stated, NOON) == 1.5
    assert prices.window(OPENAI, "gpt-4o") == 128_000
    assert own("models.gpt-4o.context_window = 99").window(OPENAI, "gpt-4o") == 99


@pytest.mark.parametrize(
    ("text", "words"), [("input = 1", "both `input` and `output`"), ("inptu = 1", "inptu")]
)
def test_a_bad_price_is_refused(text, words):
    with pytest.raises(InspectorError, match=words):
        own("[models.m]\n" + text)


def test_an_answer_is_remembered_without_its_question(monkeypatch):
    question = price_table.Question("https://api.openai.com/v1", "gpt-4o")
    price_cache._answers.cache_clear()
    terms = price_cache.remembered(question)
    price_cache._answers.cache_clear()
    monkeypatch.setattr(price_table, "look_up", None)
    assert price_cache.remembered(question) == terms and terms.window == 128_000
    assert "gpt" not in price_cache._path().read_text()
