"""Each call here has a million output tokens, so its price is the model's output rate times any premium."""

from decimal import Decimal

import pytest

from tests.pricing.samples import MILLION, at, at_least, load, usd

ARN = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile"


def output_rate(table, model, **fields):
    return usd(table, model, output=MILLION, **fields)


@pytest.mark.parametrize(
    ("model", "rate"),
    [
        ("global.anthropic.claude-sonnet-4-6", "15"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "16.5"),
        ("eu.anthropic.claude-opus-4-6-v1", "27.5"),
        ("apac.anthropic.claude-haiku-4-5-20251001-v1:0", "5.5"),
        ("jp.anthropic.claude-sonnet-4-6[1m]", "16.5"),
        ("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", "18"),
        (f"{ARN}/eu.anthropic.claude-sonnet-4-6", "16.5"),
        ("bedrock/converse/au.anthropic.claude-sonnet-4-6", "16.5"),
        ("bedrock/us-gov-west-1/anthropic.claude-sonnet-4-5-20250929-v1:0", "18"),
        ("us.openai.gpt-6.2-sol", "11"),
        # Before the 4.5 models, a region cost nothing extra.
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", "75"),
        ("anthropic.claude-3-5-sonnet-20241022-v2:0", "15"),
        ("claude-3-5-sonnet-v2@20241022", "15"),
        ("projects/shop/locations/global/publishers/google/models/gemini-4-argon", "20"),
        ("projects/shop/locations/us-east5/publishers/anthropic/models/claude-haiku-4-5@20251001", "5.5"),
        ("azure_ai/claude-sonnet-4-6", "15"),
        ("azure/us/gpt-6.2-sol", "11"),
        ("azure/eu/gpt-6.2-sol", "12"),
        ("anthropic/claude-sonnet-4.6", "15"),
        ("anthropic/claude-4.6-sonnet-20260217", "15"),
        ("openrouter/anthropic/claude-opus-4", "75"),
        ("anthropic/claude-3.7-sonnet", "15"),
        ("anthropic/claude-3.7-sonnet:thinking", "15"),
        ("openai/gpt-6.2-sol", "10"),
        ("z-ai/glm-4.7", "2.2"),
        ("gemini/gemini-4-argon", "20"),
        ("models/gemini-3.1-pro-preview-customtools", "12"),
        ("qwen/qwen4-max", "4.5"),
        ("claude-sonnet-4.6", "15"),
        ("github_copilot/claude-haiku-4.5", "5"),
        ("claude-opus-4.8-fast", "50"),
        ("k3", "15"),
        ("k3[1m]", "15"),
        ("k3-256k", "15"),
        ("GLM-4.7", "2.2"),
        ("glm-4.7[1M]", "2.2"),
        ("minimax-m2.7", "1.2"),
    ],
)
def test_a_platforms_spelling_has_the_price_of_the_model_that_it_names(home, model, rate):
    assert output_rate(load(home), model) == Decimal(rate)


@pytest.mark.parametrize(
    "model",
    [
        "sonnet-4-6",
        "claude-sonnet",
        "claude-sonnet-4.9",
        "claude-sonnet-4-6-20991231",
        "claude-sonnet-4-6-distill",
        "claude-sonnet-4-6-v1:0",
        "claude-haiku-4-5@20991231",
        "gpt-5.3-codex-spark",
        "gpt-5-4",
        "gpt-5.5-fast",
        "gpt-6.1-terra-pro-20261026",
        "ollama/glm-4.7",
        "acme/claude-sonnet-4-6",
        "openai/claude-sonnet-4-6",
        "acme.anthropic.claude-sonnet-4-6",
        "anthropic.gpt-5.5",
        "z-ai/glm-4.5-air:free",
        "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/claude-sonnet-4-6",
        "anthropic/",
        "[1m]",
        "anthropic/" * 10_000 + "claude-sonnet-4-6",
    ],
    ids=lambda model: model[:50],
)
def test_a_name_that_is_only_like_a_listed_one_is_unpriced(home, model):
    assert output_rate(load(home), model) is None


@pytest.mark.parametrize(
    ("model", "fields", "rate"),
    [
        ("claude-sonnet-4-6", {"platform": "bedrock", "region": "global"}, "15"),
        ("claude-sonnet-4-6", {"platform": "bedrock", "region": "eu"}, "16.5"),
        ("claude-sonnet-4-6", {"platform": "bedrock", "region": "us", "regional": True}, "16.5"),
        ("claude-sonnet-4-6", {"platform": "bedrock", "region": "us-gov"}, "18"),
        ("claude-sonnet-4-6", {"platform": "foundry"}, "15"),
        ("claude-opus-4-1", {"platform": "vertex"}, "75"),
        ("claude-opus-4-8", {"platform": "bedrock", "region": "us", "tier": "fast"}, "55"),
        ("gpt-6.2-sol", {"platform": "azure", "region": "apac"}, "12"),
        ("claude-sonnet-4.6", {"provider": "github-copilot"}, "15"),
        ("anthropic/claude-sonnet-4.6", {"provider": "openrouter"}, "15"),
        ("eu.anthropic.claude-sonnet-4-6", {"provider": "amazon-bedrock"}, "16.5"),
    ],
)
def test_the_place_that_a_record_names_sets_the_premium(home, model, fields, rate):
    table = load(home)
    output_rate(table, model)  # The same model, hour and table without the place must not be remembered for it.
    assert output_rate(table, model, **fields) == Decimal(rate)


@pytest.mark.parametrize(
    ("model", "fields", "cloud", "list_rate"),
    [
        ("claude-sonnet-4-6", {"platform": "bedrock"}, "bedrock", 15),
        ("claude-sonnet-4-6", {"platform": "vertex"}, "vertex", 15),
        ("claude-sonnet-4-6@default", {}, "vertex", 15),
        ("claude-haiku-4-5@20251001", {}, "vertex", 5),
        ("anthropic.claude-opus-4-5-20251101-v1:0", {}, "bedrock", 25),
        ("openai.gpt-6.2-sol", {}, "bedrock", 10),
        ("us-gov.openai.gpt-6.2-sol", {}, "bedrock", 10),
        ("gpt-6.2-sol", {"platform": "azure"}, "azure", 10),
    ],
)
def test_an_unknown_premium_makes_a_floor_until_the_user_names_it(home, model, fields, cloud, list_rate):
    plain, named = load(home), load(home, f"[premium]\n{cloud} = 1.25")
    assert output_rate(plain, model, **fields) == at_least(list_rate)
    assert output_rate(named, model, **fields) == list_rate * Decimal("1.25")
    assert plain.fingerprint != named.fingerprint


def test_the_users_premium_touches_no_call_whose_price_is_known(home):
    table = load(home, "[premium]\nbedrock = 2")
    models = ("claude-sonnet-4-6", "global.anthropic.claude-sonnet-4-6", "anthropic.claude-opus-4-1-20250805-v1:0")
    assert [output_rate(table, model) for model in models] == [15, 15, 75]


def test_a_local_copy_is_unpriced_under_any_spelling(home):
    assert output_rate(load(home), "z-ai/glm-4.7", provider="lmstudio") is None


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("claude-sonnet-4.6", MILLION),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 200_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0[1m]", MILLION),
        ("claude-haiku-4-5[1m]", None),
        ("gemini-3.1-pro-preview-customtools", 1_048_576),
        ("gemini-4-carbon", 1_048_576),
        ("qwen3-coder-plus", MILLION),
        ("k3[1m]", 1_048_576),
        ("k3-256k", 262_144),
    ],
)
def test_a_spelling_has_its_models_context_window(home, model, tokens):
    assert load(home).window(model, at("2027-01-02")) == tokens
