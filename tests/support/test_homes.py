import json

import pytest

from tests.support.homes import AGENTS, Usage, make_home
from tests.support.recordings import summary_faults, totals_faults
from tests.support.sidecar import Sidecar, run_costline


# 1,000 input, 100 output and 10,000 read: at 3, 15 and 0.30 per million, or at 1.75, 14 and 0.175.
@pytest.mark.parametrize(("agent", "usd"), [("pi", 0.0075), ("claude", 0.0075), ("codex", 0.0049)])
def test_a_small_chat_with_nested_subagents_costs_what_it_says(home, agent, usd):
    chat = AGENTS[agent](home).start().add_call(Usage(1000, 100, 10_000))
    chat.spawn().add_call().spawn().add_call()
    with Sidecar(home) as server:
        summary = server.request("costline/cost", {"target": {"file": str(chat.path)}})
    assert (summary["direct"]["usd"], summary["inclusive"]["calls"], summary["subagents"]) == (usd, 3, 2)
    assert summary_faults(summary, chat.truth()) == []


def test_a_mixed_home_costs_what_its_truth_says(tmp_path):
    make_home(tmp_path, megabytes=6)
    report = json.loads(run_costline(tmp_path / "home", "report", "agent", "--json").stdout)
    assert totals_faults(report["total"], json.loads((tmp_path / "truth.json").read_text())["all"]) == []
