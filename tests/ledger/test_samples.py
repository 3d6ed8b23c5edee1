"""Every released format opens whole. Never remake a released sample; add one for each new format."""

import json
from pathlib import Path

import pytest

from costline.ledger.schema import FILE_NAME, FORMAT
from tests.support import zstd
from tests.support.looking import look, report, sessions
from tests.support.recordings import append, summary_faults

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_ledger_gives_the_truth_of_chats_whose_files_are_gone(number, home):
    """It was written from some of the recordings, and comes with their truth."""
    stored = zstd.decompress((SAMPLES / f"format-{number}.sqlite3.zst").read_bytes())
    append(home / ".local/state/costline" / FILE_NAME, stored)
    roots = json.loads((SAMPLES / f"format-{number}.truth.json").read_bytes())
    listed = {each["session"]["id"]: each for each in sessions()}

    assert listed.keys() == {root["session_id"] for root in roots}
    for root in roots:
        chat = listed[root["session_id"]]
        whole = look(chat["session"]["file"])
        assert summary_faults(chat, root) == summary_faults(whole, root) == []
        assert (whole["session"]["gone"], bool(whole["calls"]), bool(whole["prompts"])) == (True, True, True)
    assert report()["total"]["calls"] == sum(root["inclusive"]["calls"] for root in roots)
    assert list(home.rglob("*corrupt*")) == []
