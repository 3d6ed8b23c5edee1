import json

import pytest

from costline.model.errors import UserError
from costline.queries.prices import model_meant
from tests.pricing.samples import ACME, load
from tests.support.sidecar import run_costline


def save(home, text):
    file = home / ".config/costline/prices.toml"
    file.parent.mkdir(parents=True)
    file.write_text(text)
    return file


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_listing_shows_the_users_prices_first_with_a_long_tier_on_its_own_row(home):
    file = save(home, ACME)
    lines = words(run_costline(home, "prices", env={"COLUMNS": "300"}).stdout)
    assert lines[:4] == [
        f"Your prices, from {file}",
        "model input output read write 1h since",
        "acme-large 2.00 10.00 0.20 2.50 4.00 2026-03-01",
        "over 200,000 4.00 15.00 0.40 5.00 —",
    ]
    assert "claude-sonnet-4-6 3.00 15.00 0.30 3.75 6.00 2026-03-13" in lines


def test_a_history_is_oldest_first(home):
    prices = json.loads(run_costline(home, "prices", "claude-sonnet-5-5", "--json").stdout)["prices"]
    assert [(price["since"], price["rates"]["cacheRead"], price["origin"]) for price in prices[:2]] == [
        ("2026-09-28", 0.2, "bundled"),
        ("2026-10-07", 0.1, "bundled"),
    ]


@pytest.mark.parametrize("width", [30, 80])
@pytest.mark.parametrize("model", [(), ("gpt-5.5",)])
def test_the_text_fits_the_terminal(home, width, model):
    text = run_costline(home, "prices", *model, env={"COLUMNS": str(width)}).stdout
    assert "30.00" in text
    assert max(map(len, text.splitlines())) <= width


def test_an_unknown_model_names_the_tables_searched_and_similar_ids(home):
    done = run_costline(home, "prices", "claude-sonet-4-6")
    assert (done.returncode, done.stdout) == (1, "")
    assert all(part in done.stderr for part in ("bundled table", "prices.toml", "claude-sonnet-4-6"))


def test_a_bad_file_stops_the_command(home):
    file = save(home, ACME.replace("fast = 2", "fast = -2"))
    done = run_costline(home, "prices")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"costline: {file}, line 10: model.price.fast: expected a multiplier")


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ("opus-5", "claude-opus-5"),
        ("Opus 5.5", "claude-opus-5-5"),
        ("sonnet-4", "claude-sonnet-4-0"),
        ("haiku-4-5", "claude-haiku-4-5"),
        ("2.5-pro", "gemini-2.5-pro"),
        ("argon", "gemini-4-argon"),
        ("devstral", "devstral-2512"),
        ("acme", "acme-large"),
        ("eu.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6"),
    ],
)
def test_part_of_an_id_names_the_one_model_that_it_can_mean(home, typed, model):
    assert model_meant(load(home, ACME), typed).model == model


def test_a_name_that_can_mean_several_models_lists_them(home):
    with pytest.raises(UserError, match=r"'fable' can mean claude-fable-5-2, claude-fable-5-1, claude-fable-5$"):
        model_meant(load(home), "fable")


def test_a_history_says_what_an_entry_is_the_same_as_and_what_clouds_add(home):
    save(home, '[[model]]\nids = ["ours"]\nsame_as = "claude-opus-5"\nfactor = 0.8\n[premium]\nvertex = 1.1')
    lines = words(run_costline(home, "prices", "ours").stdout)
    assert "2026-07-24 4.00 20.00 0.40 5.00 8.00" in lines
    assert "The same as claude-opus-5, ×0.8" in lines
    assert "On Vertex: global ×1 · regional ×1.1 · region not known ×1.1" in lines
