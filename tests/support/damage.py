"""Damages a ledger at random, and says what a report then makes of it."""

import shutil
import time
from collections import Counter

from tests.support.homes import Claude, Codex, Pi, totals

PAGE = 4096
DAY = 86_400
FLOORS = ("floor", "estimatedFloor")


def state_of(home):
    return home / ".local/state/costline"


def write_deleted_history(home, chats, read):
    """Old chats that only the ledger still holds, some of them newer than its backup. `read` has costline read them.

    Returns their truth.
    """
    written = []
    for number in range(chats):
        chat = (Pi, Claude, Codex)[number % 3](home, clock=time.time() - (40 + number) * DAY).start()
        for _ in range(20):
            chat.add_call()
        written.append(chat)
        if number >= chats - 2:
            read()
    for chat in written:
        chat.path.unlink()
    return totals(written)


def flip_a_bit(ledger, rng):
    """Among the bytes that are in use, since most of a small ledger is empty."""
    data = bytearray(ledger.read_bytes())
    while not data[place := rng.randrange(len(data))] or 60 <= place < 64:  # Another format number is no damage.
        pass
    data[place] ^= 1 << rng.randrange(8)
    ledger.write_bytes(data)


def zero_a_page(ledger, rng):
    data = bytearray(ledger.read_bytes())
    start = rng.randrange(len(data) // PAGE) * PAGE
    data[start : start + PAGE] = bytes(PAGE)
    ledger.write_bytes(data)


def outcome_of(total, truth):
    is_floor = total["label"] in FLOORS
    if all(total[key] == truth[key] for key in ("calls", "input", "output")):
        if abs(total["usd"] - float(truth["usd"])) < 1e-9:
            return "whole, as a floor" if is_floor else "exact"
    elif is_floor and 0.9 * truth["calls"] <= total["calls"] < truth["calls"]:
        return "a floor"
    return f"wrong: {total}"


def survive(home, truth, rng, trials, exported_calls, report_total):
    """Counts the outcomes of damaging fresh copies of the home's ledger."""
    state, pristine = state_of(home), home / "pristine"
    shutil.copytree(state, pristine)
    outcomes = Counter()
    for trial in range(trials):
        shutil.rmtree(state)
        shutil.copytree(pristine, state)
        (flip_a_bit, zero_a_page)[trial % 2](state / "ledger.sqlite3", rng)
        # A report reads only the sums, so damage to the rows can show first in the export.
        first, calls, last = report_total(), exported_calls(), report_total()
        if outcome_of(first, truth).startswith("wrong"):
            outcomes[outcome_of(first, truth)] += 1
        else:
            outcomes[outcome_of(last, truth) if calls == last["calls"] else "wrong: the export differs"] += 1
    return outcomes
