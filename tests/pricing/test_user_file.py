import os
import sys
from decimal import Decimal

import pytest

from costline.model.errors import UserError
from tests.pricing.samples import ACME, MILLION, at, at_least, load, usd

OWN_SONNET = ACME.split("[[context]]")[0].replace('"acme-large", "acme-large[1m]"', '"claude-sonnet-4-6"')


def test_an_override_replaces_the_whole_history_of_its_ids_and_nothing_else(home):
    table = load(home, OWN_SONNET)
    assert usd(table, "claude-sonnet-4-6", output=MILLION) == 10
    assert usd(table, "claude-sonnet-4-6", "2026-02-20", output=MILLION) is None
    assert usd(table, "claude-sonnet-4-6[1m]", output=MILLION) == 15
    assert table.window("claude-sonnet-4-6", at("2026-03-01")) == 200_000


def test_a_window_is_overridden_apart_from_the_price(home):
    table = load(home, "[[context]]" + ACME.split("[[context]]")[1].replace("acme-large", "claude-haiku-4-5"))
    assert table.window("claude-haiku-4-5", at("2026-03-01")) == MILLION
    assert usd(table, "claude-haiku-4-5", output=MILLION) == 5


def test_a_model_of_the_users_own_is_priced_for_any_provider(home):
    assert usd(load(home, ACME), "acme-large", output=MILLION, provider="local") == 10


def test_overriding_a_vendors_model_does_not_price_its_local_copies(home):
    table = load(home, OWN_SONNET)
    assert usd(table, "claude-sonnet-4-6", output=MILLION, provider="anthropic") == 10
    assert usd(table, "claude-sonnet-4-6", output=MILLION, provider="ollama") is None


def test_an_entry_that_names_providers_holds_for_just_those(home):
    table = load(home, OWN_SONNET.replace("ids =", 'providers = ["proxy"]\nids ='))
    costs = [usd(table, "claude-sonnet-4-6", output=MILLION, provider=name) for name in ("proxy", "anthropic", None)]
    assert costs == [10, None, 10]


def same_as(name, other, more=""):
    return f'[[model]]\nids = ["{name}"]\nsame_as = "{other}"\n{more}\n'


def test_same_as_takes_a_models_history_tiers_fees_and_window(home):
    table = load(home, same_as("ours", "claude-opus-4-6"))
    assert usd(table, "ours", "2026-03-12", input=MILLION) == 10
    assert usd(table, "ours", "2026-03-13", input=MILLION, provider="my-proxy") == 5
    assert usd(table, "ours", "2026-05-01", output=MILLION, tier="fast", searches=1) == Decimal("150.01")
    assert usd(table, "ours", "2026-02-04", input=1) is None
    assert table.window("ours", at("2026-03-13")) == MILLION


def test_a_factor_multiplies_every_rate_and_fee(home):
    table = load(home, same_as("ours", "claude-sonnet-4-5", "factor = 0.8"))
    # 0.8 × (a long call's $6 of input and $22.50 of output, and a cent for the search).
    assert usd(table, "ours", input=MILLION, output=MILLION, searches=1) == Decimal("22.808")


def test_an_entry_may_discount_its_own_id_and_others_follow_it(home):
    table = load(
        home, same_as("ours", "claude-opus-5", "factor = 2") + same_as("claude-opus-5", "claude-opus-5", "factor = 0.8")
    )
    costs = [usd(table, name, output=MILLION) for name in ("claude-opus-5", "us.anthropic.claude-opus-5", "ours")]
    assert costs == [20, 22, 40]
    assert usd(table, "claude-opus-5", output=MILLION, provider="ollama") is None


def test_same_as_may_name_a_model_of_the_users_own_or_a_region(home):
    profile = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3"
    table = load(home, ACME + same_as("mirror", "acme-large") + same_as(profile, "eu.anthropic.claude-opus-5"))
    assert usd(table, "mirror", output=MILLION) == 10
    assert usd(table, profile, output=MILLION, platform="bedrock") == Decimal("27.5")


def test_same_as_keeps_the_floor_of_an_unknown_region(home):
    table = load(home, same_as("my-deployment", "gpt-6.2-sol"))
    assert usd(table, "my-deployment", output=MILLION, platform="azure") == at_least(10)


def test_rates_typed_for_a_platforms_id_are_final(home):
    table = load(home, OWN_SONNET.replace("claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6"))
    assert usd(table, "us.anthropic.claude-sonnet-4-6", output=MILLION, platform="bedrock") == 10


def test_ids_that_differ_only_in_case_keep_their_own_prices(home):
    table = load(home, same_as("Ours", "claude-opus-5") + same_as("ours", "claude-sonnet-4-6"))
    assert [usd(table, name, output=MILLION) for name in ("Ours", "ours")] == [25, 15]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (same_as("a", "opus-5"), "line 3: model.same_as: expected an id that leads to a price"),
        (same_as("a", "a"), "line 3: model.same_as: expected an id that leads to a price"),
        (same_as("a", "b") + same_as("b", "a"), "line 3: model.same_as: expected an id that leads to a price"),
        ("".join(same_as(n, n + 1) for n in range(2000)), "line 3: model.same_as: expected an id that leads"),
        (same_as("a", "gpt-5", "factor = -1"), "line 4: model.factor: expected a multiplier"),
        (ACME.replace("[[model.price]]", "factor = 2\n[[model.price]]"), "line 3: model.factor: expected only beside"),
        (ACME.replace("[[model.price]]", 'same_as = "o3"\n[[model.price]]'), "line 3: model.same_as: expected either"),
        ('[[model]]\nids = ["a"]', "line 1: model.price: missing"),
        ("[premium]\naws = 1.1", "line 2: premium.aws: unknown key; expected one of bedrock, vertex, azure"),
    ],
    ids=range(9),
)
def test_a_same_as_or_premium_that_cannot_work_is_refused(home, text, message):
    with pytest.raises(UserError, match=message):
        load(home, text)


def test_six_decimals_are_exact(home):
    table = load(home, ACME.replace("output = 10.00", "output = 1_000.000001"))
    assert usd(table, "acme-large", output=10**12) == 1_000_000_001


def test_the_fingerprint_follows_content_and_not_how_it_was_saved(home):
    missing, clean = load(home).fingerprint, load(home, ACME).fingerprint
    windows = load(home, "\ufeff" + ACME.replace("\n", "\r\n"))
    assert usd(windows, "acme-large", output=MILLION) == 10
    assert windows.fingerprint == clean
    assert load(home, "").fingerprint == missing
    assert len({missing, clean, load(home, ACME.replace("10.00", "11.00")).fingerprint}) == 3


@pytest.mark.parametrize(
    ("old", "new", "where", "problem"),
    [
        ("input = 2.00", "inptu = 2.00", "line 5: model.price.inptu", "unknown key"),
        ("[[context", "[[contexts", "line 18: contexts", "unknown key"),
        ("output = 10.00\n", "", "line 3: model.price.output", "missing"),
        ("output = 15.00\n", "", "line 11: model.price.long_context.output", "missing"),
        *(
            ("input = 4.00", f"input = {rate}", "line 13: model.price.long_context.input", "USD per million tokens")
            for rate in ("-1", "-0.5", '"4"', "4e0", "inf", "nan", "0.0000001", "true", "[4]", "99999")
        ),
        ("2026-03-01\ninput", "2026-03-01T00:00:00Z\ninput", "line 4: model.price.from", "a day such as"),
        ("2026-03-01\ninput", '"2026-03-01"\ninput', "line 4: model.price.from", "no quotes"),
        (
            "000_000\n",
            "000\n[[context.window]]\nfrom = 2026-03-01\ntokens = 1",
            "line 24: context.window.from",
            "after",
        ),
        ('"acme-large[1m]"', '""', "line 2: model.ids", "a list of ids"),
        ('"acme-large[1m]"', '"acme "', "line 2: model.ids", "no space"),
        ('"acme-large[1m]"', '"\\u001b[2J"', "line 2: model.ids", "a list of ids"),
        ('"acme-large[1m]"', '"acme-large"', "line 2: model.ids", "each id once"),
        ("[[context]]\n", ACME.split("[[context]]")[0] + "[[context]]\n", "line 19: model.ids", "each id once"),
        ("[[model.price]]", "[model.price]", "line 3: model.price", "[[model.price]] tables"),
        ("1_000_000", "0", "line 22: context.window.tokens", "1 or more"),
        ("200_000", "2.5", "line 12: model.price.long_context.above", "whole number"),
        ("input = 2.00", "input = $2", "line 5", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_line_key_and_what_was_expected(home, old, new, where, problem):
    with pytest.raises(UserError) as refusal:
        load(home, ACME.replace(old, new))
    message = str(refusal.value)
    assert message.startswith(str(home / "prices.toml"))
    assert where in message
    assert problem in message
    assert message.isprintable()


@pytest.mark.parametrize(
    ("content", "problem"), [(ACME.encode("utf-16"), "UTF-8"), (b"\n" * (2**20 + 1), "1 MiB")], ids=["utf-16", "large"]
)
def test_a_file_that_is_not_short_utf8_text_is_refused(home, content, problem):
    with pytest.raises(UserError, match=problem):
        load(home, content)


@pytest.mark.parametrize("make", [os.mkdir] if sys.platform == "win32" else [os.mkdir, os.mkfifo])
def test_a_folder_or_a_named_pipe_is_refused_without_waiting(home, make):
    make(home / "prices.toml")
    with pytest.raises(UserError, match=r"prices\.toml"):
        load(home)
