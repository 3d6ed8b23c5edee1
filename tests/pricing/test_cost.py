from decimal import Decimal

import pytest

from tests.pricing.samples import ACME, MILLION, at, at_least, load, usd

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
        ("acme-large-20260301", {}),
        ("acme-large", {"when": "2026-02-28T23:59:59.999"}),
        ("acme-large", {"when": 0}),
        ("acme-large", {"when": -5}),
        ("acme-large", {"when": 10**20}),
        ("acme-large", {"tier": "flex"}),
        ("acme-large", {"tier": "batch"}),
        ("acme-large", {"tier": "regional"}),
        ("gpt-5.5-pro", {"cache_read": 300_000, "tier": "flex"}),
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
    ("model", "fields", "floor"),
    [
        # 100,000 × $2 a million, and nothing for what has no rate.
        ("acme-large", {"input": 100_000, "searches": 1}, "0.2"),
        ("acme-large", {"input": 100_000, "tier": "priority"}, "0.2"),
        ("acme-large", {"input": 100_000, "tier": "ultrafast"}, "0.2"),
        ("acme-large", {"input": 100_000, "regional": True}, "0.2"),
        # What is known still applies: fast mode doubles it.
        ("acme-large", {"input": 100_000, "regional": True, "tier": "fast"}, "0.4"),
        # One-hour writes at the five-minute rate of a long call, $5.
        ("acme-large", {"cache_write": 300_000, "cache_write_1h": 1}, "1.5"),
        # Two requests in one record, at the short rate of $0.20.
        ("acme-large", {"cache_read": 300_000, "count": 2}, "0.06"),
        # Priority has no long rate, so the standard long rate of $1 is the floor.
        ("gpt-5.5", {"cache_read": 300_000, "tier": "priority"}, "0.3"),
        # 100,000 × $1.75 + 1,000 × $14, before priority had a rate.
        ("gpt-5.3-codex", {"when": "2026-08-10", "input": 100_000, "output": 1000, "tier": "priority"}, "0.189"),
    ],
)
def test_an_unknown_fee_or_surcharge_leaves_a_floor_at_the_known_price(home, model, fields, floor):
    assert usd(load(home, ACME), model, **fields) == at_least(floor)


def test_a_sum_of_requests_below_the_threshold_is_known_in_full(home):
    assert usd(load(home, ACME), "acme-large", input=200_000, count=5) == Decimal("0.4")


def test_each_of_several_thresholds_reprices_the_whole_call(home):
    # Qwen3 Coder Plus: $1 up to 32,000, $1.80 to 128,000, $3 to 256,000 and then $6.
    table = load(home)
    costs = [usd(table, "qwen3-coder-plus", input=tokens) for tokens in (32_000, 100_000, 256_000, 300_000)]
    assert costs == [Decimal("0.032"), Decimal("0.18"), Decimal("0.768"), Decimal("1.8")]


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
        ("claude-sonnet-4-20250514", "2025-08-11", {"input": MILLION}, "3"),
        ("claude-sonnet-4-20250514", "2025-08-12", {"input": MILLION, "output": MILLION}, "28.5"),
        ("claude-opus-4-6", "2026-02-07", {"output": MILLION, "tier": "fast"}, "75"),
        ("claude-opus-4-6", "2026-02-17", {"output": MILLION, "tier": "fast"}, "150"),
        ("gpt-6.1-sol", "2026-10-08", {"output": MILLION, "tier": "ultrafast"}, "60"),
        ("gpt-6-astra", "2026-09-30", {"output": MILLION, "tier": "ultrafast"}, "300"),
        ("gpt-5.4-mini", "2026-04-08", {"output": MILLION, "tier": "priority"}, "9"),
        ("gpt-5.3-codex", "2026-12-10", {"input": 100_000, "output": 1000, "searches": 1}, "0.199"),
        ("gemini-2.5-flash", "2025-09-01", {"cache_read": MILLION}, "0.075"),
        ("gemini-2.5-flash", "2026-01-01", {"cache_read": MILLION}, "0.03"),
        ("gemini-2.5-pro", "2026-12-01", {"output": MILLION}, "3.75"),
        ("gemini-2.5-pro", "2026-12-01", {"output": MILLION, "platform": "vertex"}, "10"),
        ("gemini-2.5-pro", "2026-12-01", {"output": MILLION, "provider": "google-vertex"}, "10"),
        ("gemini-4-argon", "2026-11-30", {"output": MILLION}, "10"),
        ("gemini-4-argon", "2026-12-01", {"output": MILLION}, "20"),
        ("qwen4-max", "2027-01-02", {"input": MILLION, "output": MILLION}, "6"),
        ("glm-5", "2027-01-02", {"input": MILLION, "provider": "zai"}, "1"),
    ],
)
def test_the_bundled_table_gives_the_published_rate_of_the_day(home, model, when, fields, expected):
    assert usd(load(home), model, when, **fields) == Decimal(expected)


def test_peak_hours_cost_double_except_on_days_off(home):
    table = load(home)
    tuesday = ["2026-12-01T00:59", "2026-12-01T01:00", "2026-12-01T03:59", "2026-12-01T04:00"]
    days_off = "2026-12-05T02:00", "2026-10-01T02:00", "2027-01-01T02:00"  # A Saturday and two holidays.
    costs = [usd(table, "deepseek-flash", when, output=10 * MILLION) for when in (*tuesday, *days_off)]
    assert costs == [6, 12, 12, 6, 6, 6, 6]


def test_a_context_window_is_dated_and_holds_only_for_the_vendor(home):
    table = load(home)
    days = ("2026-02-16", "2026-03-12", "2026-03-13")
    assert [table.window("claude-sonnet-4-6", at(day)) for day in days] == [None, 200_000, MILLION]
    assert table.window("claude-sonnet-4-6[1m]", at("2026-03-12")) == MILLION
    assert table.window("claude-sonnet-4-6", at("2026-03-13"), "anthropic") == MILLION
    assert table.window("claude-sonnet-4-6", at("2026-03-13"), "ollama") is None
    assert table.window("acme-large", at("2026-03-13")) is None


def test_a_chatgpt_plan_has_windows_of_its_own(home):
    table, day = load(home), at("2026-12-10")
    assert [table.window("gpt-5.3-codex", day, name) for name in ("openai-codex", "openai", None)] == [
        272_000,
        400_000,
        400_000,
    ]
    assert table.window("gpt-6.2-sol", day, "openai-codex") == 500_000
