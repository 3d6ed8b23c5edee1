"""Small made-up inputs, shaped after real files and public reports.

Each folder of tests/cases has `home/`, written for /home/dev, and `case.json`: the fault that the input once showed,
the command, the right figures and the reason for them.
"""

import json
import time
from pathlib import Path

import pytest

from costline.cli import dispatch
from tests.support.recordings import append

CASES = sorted(case.parent for case in Path(__file__).parent.glob("cases/*/case.json"))


@pytest.fixture
def in_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def lay_out(case, home):
    for source in (case / "home").rglob("*"):
        if source.is_file():
            content = source.read_bytes().replace(b"/home/dev/.", bytes(home) + b"/.")
            append(home / source.relative_to(case / "home"), content)


def figures_in(output):
    """From the output of `report`, `trends`, `status` or `cost`, under the names that the cases use."""
    if not output.startswith("{"):
        return {"text": output}
    result = json.loads(output)
    if "total" in result:
        return result["total"] | {"rowCount": len(result["rows"])}
    if "from" in result:
        return {"points": len(result["calls"]), "promptNumbers": [call["prompt"] for call in result["calls"]]}
    if "segments" in result:
        return result["context"]
    prompts = sorted(result["prompts"], key=lambda prompt: prompt["number"])
    return result["inclusive"] | {
        "title": result["session"]["title"],
        "subagents": result["subagents"],
        "notes": result["notes"],
        "prompts": [prompt["text"] for prompt in prompts],
        "cacheMissCauses": [miss["cause"] for miss in result["cacheMisses"]],
        "toolsFinished": result["allTools"]["finished"],
        "toolsFailed": result["allTools"]["failed"],
        "toolsDenied": result["allTools"]["denied"],
    }


def check(name, expected, figures):
    if name == "usd":
        assert figures["usd"] == pytest.approx(expected, abs=1e-6)
    elif name == "usdAtLeast":
        # There is room for a regional premium or a fee, and no more.
        assert expected - 1e-6 <= figures["usd"] <= max(expected * 1.25, expected + 0.03)
    elif name == "usdOrFloor":
        assert figures["usd"] == pytest.approx(expected, abs=1e-6) or figures["label"] in ("floor", "estimatedFloor")
    elif name == "callsAtMost":
        assert 0 < figures["calls"] <= expected
    elif name == "contains":
        assert [words for words in expected if words not in figures["text"]] == []
    else:
        assert figures[name] == expected


def test_no_case_is_missing():
    assert len(CASES) == 39


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_a_case_gives_its_figures(folder, home, monkeypatch, capsys, in_utc):
    case = json.loads((folder / "case.json").read_text())
    lay_out(folder, home)
    monkeypatch.chdir(home)
    monkeypatch.setenv("COLUMNS", "120")

    assert dispatch(case["command"]) == 0
    figures = figures_in(capsys.readouterr().out)
    for name, expected in case["expected"].items():
        check(name, expected, figures)
