from decimal import Decimal

import pytest

from tests.pricing.samples import ACME, MILLION, at, load, usd

MIXED = {"input": 1000, "cache_read": 50_000, "cache_write": 5000, "cache_write_1h": 3000, "output": 400}


def test_each_kind_of_token_is_priced_at_its_own_rate(home):
    # 1,000 × 2 + 50,000 × 0.20 + 2,000 × 2.50 + 3,000 × 4 + 400 × 10 = 33,000 millionths.
    assert usd(load(home, ACME), "acme-large", **MIXED) == Decimal("0.033")


def test_fast_mode_multiplies_the_whole_call(home):
    table = load(home, ACME)
    assert usd(table, "acme-large", **MIXED, tier="fast") == Decimal("0.066")
    assert usd(table, "acme-large", input=MILLION, tier="fast") == 8


def test_the_long_tier_reprices_the_whole_call_strictly_above_its_threshold(home):
    table, cached = load(home, ACME), {"cache_read": 100_000, "cache_write": 50_000, "output": 1000}
    assert usd(table, "acme-large", input=50_000, **cached) * MILLION == 100_000 + 20_000 + 125_000 + 10_000
    assert usd(table, "acme-large", input=50_001, **cached) * MILLION == 200_004 + 40_000 + 250_000 + 15_000


def test_one_hour_writes_are_capped_at_the_write_total(home):
    assert usd(load(home, ACME), "acme-large", cache_write=1000, cache_write_1h=9000) == Decimal("0.004")


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("acme", {}),
        ("ACME-LARGE", {}),
        ("acme-large-20260301", {}),
        ("acme-large", {"when": "2026-02-28T23:59:59.999"}),
        ("acme-large", {"when": 0}),
        ("acme-large", {"when": -5}),
        ("acme-large", {"when": 10**20}),
        ("acme-large", {"tier": "flex"}),
        ("acme-large", {"tier": "regional"}),
        ("acme-large", {"regional": True}),
        ("acme-large", {"searches": 1}),
        ("acme-large", {"cache_write": 300_000, "cache_write_1h": 1}),
        ("acme-large", {"cache_read": 300_000, "count": 2}),
        ("gpt-5.5", {"cache_read": 300_000, "tier": "priority"}),
        ("claude-sonnet-4-6", {"tier": "fast"}),
        ("claude-sonnet-4-6", {"provider": "ollama"}),
        ("claude-sonnet-4-6", {"provider": "openai"}),
        ("anthropic", {}),
        ('gpt-5.6-sol", "gpt-5.6', {}),
        ("", {}),
    ],
)
def test_a_call_with_no_published_rate_is_unpriced(home, model, fields):
    assert usd(load(home, ACME), model, input=100, **fields) is None


@pytest.mark.parametrize(
    ("model", "when", "fields", "expected"),
    [
        ("claude-sonnet-4-6", "2026-02-17", {"output": MILLION, "provider": "anthropic"}, "15"),
        ("claude-sonnet-4-6", "2026-03-12T23:59:59.999", {"input": MILLION}, "6"),
        ("claude-sonnet-4-6", "2026-03-13", {"input": MILLION}, "3"),
        ("claude-haiku-4-5-20251001", "2027-01-02", {"cache_write": MILLION, "cache_write_1h": MILLION}, "2"),
        ("claude-opus-5[1m]", "2027-01-02", {"cache_read": MILLION}, "0.5"),
        ("claude-sonnet-5-5", "2026-10-06", {"cache_read": MILLION}, "0.2"),
        ("claude-sonnet-5-5", "2026-10-07", {"cache_read": MILLION}, "0.1"),
        # 25 × 2 × 1.1, and three searches at a cent each, which no multiplier touches.
        (
            "claude-opus-4-8",
            "2027-01-02",
            {"output": MILLION, "tier": "fast", "regional": True, "searches": 3},
            "55.03",
        ),
        ("gpt-5.3-codex", "2026-02-05", {"input": MILLION, "provider": "openai-codex"}, "1.75"),
        ("gpt-5.5", "2026-05-01", {"output": MILLION, "tier": "priority"}, "75"),
        ("gpt-5.5", "2027-01-02", {"output": MILLION, "tier": "flex"}, "15"),
        ("gpt-5.6-sol", "2026-11-30", {"output": MILLION}, "20"),
        ("gpt-5.6-sol", "2026-12-01", {"output": MILLION}, "30"),
        ("gpt-6.2-sol", "2027-01-02", {"cache_write": MILLION, "tier": "priority"}, "10"),
        ("gemini-3.8-flash", "2027-01-01", {"output": MILLION, "provider": "google"}, "7.5"),
        ("glm-5", "2027-01-02", {"input": MILLION, "provider": "zai"}, "1"),
    ],
)
def test_the_bundled_table_gives_the_published_rate_of_the_day(home, model, when, fields, expected):
    assert usd(load(home), model, when, **fields) == Decimal(expected)


def test_peak_hours_cost_double_except_on_days_off(home):
    table = load(home)
    tuesday = ["2026-12-01T00:59", "2026-12-01T01:00", "2026-12-01T03:59", "2026-12-01T04:00"]
    saturday, holiday = "2026-12-05T02:00", "2026-10-01T02:00"
    costs = [usd(table, "deepseek-flash", when, output=10 * MILLION) for when in (*tuesday, saturday, holiday)]
    assert costs == [6, 12, 12, 6, 6, 6]


def test_a_context_window_is_dated_and_holds_only_for_the_vendor(home):
    table = load(home)
    days = ("2026-02-16", "2026-03-12", "2026-03-13")
    assert [table.window("claude-sonnet-4-6", at(day)) for day in days] == [None, 200_000, MILLION]
    assert table.window("claude-sonnet-4-6[1m]", at("2026-03-12")) == MILLION
    assert table.window("claude-sonnet-4-6", at("2026-03-13"), "anthropic") == MILLION
    assert table.window("claude-sonnet-4-6", at("2026-03-13"), "ollama") is None
    assert table.window("acme-large", at("2026-03-13")) is None
