import json
import subprocess
import sys
from pathlib import Path

import pytest

from costline.pricing.generated import BUNDLED_FILE
from costline.pricing.schema import Decimals, check_generated_table
from tests.pricing.samples import MILLION, at, load, usd


def test_every_bundled_price_names_its_source_and_its_providers():
    document = json.loads(Path(BUNDLED_FILE).read_bytes())
    assert all(price["sources"][0].startswith("https://") for model in document["model"] for price in model["price"])
    assert all(model["providers"] for model in document["model"])


def test_the_bundled_table_is_valid_and_every_alias_leads_to_one_listed_id():
    document = json.loads(Path(BUNDLED_FILE).read_bytes(), parse_float=Decimals)
    check_generated_table(document, ())
    ids = {name.lower() for model in document["model"] for name in model["ids"]}
    assert set(document["aliases"].values()) <= ids
    assert not ids & set(document["aliases"])


def test_the_licence_notices_are_in_the_package_and_in_the_table():
    notices = Path(BUNDLED_FILE).with_name("NOTICES.txt").read_text(encoding="utf-8")
    assert all(name in notices for name in ("Pydantic", "models.dev", "wakamex", "Berri AI", "Zechner", "Niobe"))
    assert notices.strip() in "\n".join(json.loads(Path(BUNDLED_FILE).read_bytes())["about"])
    assert "Version 2.0" in Path(BUNDLED_FILE).with_name("LICENSE-APACHE.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("model", "released", "rate"), [("claude-sonnet-4-6", "2026-02-17", 15), ("gpt-5.3-codex", "2026-02-05", 14)]
)
def test_a_model_is_priced_on_every_day_from_its_release(home, model, released, rate):
    table, first = load(home), at(released)
    assert usd(table, model, first - 1, output=MILLION) is None
    assert {usd(table, model, first + day * 86_400_000, output=MILLION) for day in range(500)} == {rate}


def test_pricing_a_call_imports_nothing_heavy(home):
    script = """
import sys
from costline.model.rows import Call
before = set(sys.modules)
from costline.pricing.table import PriceTable
assert PriceTable.load("missing.toml").tariff(Call("key", 1798890000000, "gpt-5.5", 1, 1, 1, 1))
print(*(name for name in set(sys.modules) - before if not name.startswith("costline")))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=home, capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) <= {"binascii"}
