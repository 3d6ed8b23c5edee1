"""Chats as the views receive them, built without a reader or a server."""

from random import Random

from costline.model.spend import Spend
from costline.protocol.chat import (
    Breakdown,
    Budget,
    CacheMiss,
    ModelCost,
    PlanWindow,
    Point,
    PromptCost,
    Session,
    Status,
    Subagent,
    Target,
    ToolUse,
)
from costline.protocol.requests import RenderParams
from costline.protocol.totals import Totals
from costline.queries.causes import CauseTally, causes
from costline.render.terminal.render import render
from costline.render.terminal.series import Series
from costline.render.text import money

TITLE = "Add gift cards to the checkout"


def point(**changes):
    """A call with no time, since times are shown in the local zone."""
    fields = {
        "time": None,
        "prompt": 1,
        "model": "claude-sonnet-4-6",
        "effort": "medium",
        "input": 100,
        "output": 400,
        "cache_read": 39_000,
        "cache_write": 500,
        "context": 40_000,
        "window": 200_000,
        "usd": 0.02,
        "label": "reported",
        "tools": 1,
        "duration_ms": 4000,
        "compaction": False,
        "cache_miss": None,
        "inherited": False,
    }
    return Point(**fields | changes)


def series_of(calls):
    series = Series()
    series.splice(0, calls)
    return series


def long_chat(count=90, **changes):
    """Context grows until a compaction, effort changes with some prompts, and an idle gap misses the cache."""
    random = Random(5).random
    calls, context, prompt, effort = [], 12_000, 0, "medium"
    for index in range(count):
        if index == 0 or random() < 0.12:
            prompt += 1
            effort = ("medium", "medium", "high", "high", "xhigh", "low")[prompt % 6]
        compaction = context > 170_000
        context = 24_000 if compaction else context
        miss = "compaction" if compaction else "idle" if index % 90 == 14 else None
        new, output = int(300 + 7000 * random() ** 2), int(100 + 2500 * random() ** 3)
        read, write = (0, context + new) if miss or index == 0 else (context, new)
        context += new + output + 5
        fields = {
            "prompt": prompt,
            "effort": effort,
            "input": 5,
            "output": output,
            "cache_read": read,
            "cache_write": write,
            "context": context,
            "usd": (5 * 3 + output * 15 + read * 0.3 + write * 3.75) / 1e6,
            "tools": int(5 * random() ** 2),
            "duration_ms": int(1500 * 60 ** (random() ** 2)),
            "compaction": compaction,
            "cache_miss": miss,
        }
        calls.append(point(**fields | changes))
    return calls


def totals(usd, calls, text=None, label="reported"):
    unpriced = calls if label == "unpriced" else 0
    return Totals(
        calls, 200 * calls, 600 * calls, 45_000 * calls, 3000 * calls, unpriced, usd, text or f"${usd:.2f}", label
    )


def subagent(name, depth, direct, inclusive=None, gone=False):
    return Subagent(name, "chat", depth, name, direct, inclusive or direct, gone, Target(file="/chat", subagent=name))


def no_chat(**changes):
    nothing = totals(None, 0, "—", "absent")
    fields = {
        "session": None,
        "direct": nothing,
        "inclusive": nothing,
        "subagents": 0,
        "tree": [],
        "models": [],
        "prompts": [],
        "prompt_count": 0,
        "tools": [],
        "all_tools": ToolUse("", 0, 0, None, None),
        "cache_misses": [],
        "cache_miss_count": 0,
        "cache_hit_rate": None,
        "agent_total": None,
        "unattributed": None,
        "budgets": [],
        "windows": [],
        "notes": [],
        "why": causes(CauseTally(), total=Spend(), by_subagents=Spend()),
    }
    return Breakdown(**fields | changes)


def session(title=TITLE):
    return Session("pi", "chat", "/chat", "/shop", title, None, False)


def one_model(spend, **changes):
    fields = {
        "session": session(),
        "direct": spend,
        "inclusive": spend,
        "models": [ModelCost("claude-sonnet-4-6", spend)],
        "prompts": [PromptCost(1, None, TITLE, spend)],
        "prompt_count": 1,
    }
    return no_chat(**fields | changes)


def busy_chat(**changes):
    """$4.00 direct and $6.00 in four subagents, one of them unpriced."""
    whole = totals(10, 200, "≥$10.00", "floor")
    whole.doubtful_calls = 10
    local = totals(None, 10, "unpriced", "unpriced")
    fields = {
        "session": session(),
        "direct": totals(4, 90),
        "inclusive": whole,
        "subagents": 4,
        "tree": [
            subagent("worker: build the redemption API", 1, totals(3.5, 50), totals(5, 80)),
            subagent("scout: 決済コードを調べる", 2, totals(1.5, 30)),
            subagent("reviewer", 1, totals(1, 20), gone=True),
            subagent("translator", 1, local),
        ],
        "models": [
            ModelCost("claude-sonnet-4-6", totals(8.5, 160)),
            ModelCost("claude-haiku-4-5", totals(1.5, 30)),
            ModelCost("qwen3-coder", local),
        ],
        "prompts": [
            PromptCost(3, None, "Build it, and have a worker do the API while you do the form", totals(6, 110)),
            PromptCost(11, None, "Why does the refund test fail?", totals(2.5, 50)),
            PromptCost(1, None, None, totals(0.5, 10)),
        ],
        "prompt_count": 12,
        "tools": [
            ToolUse("read", 120, 2, 0, 1_400_000),
            ToolUse("bash", 60, 9, 1, 310_000),
            ToolUse("edit", 20, 1, None, None),
        ],
        "all_tools": ToolUse("", 200, 12, None, 1_710_000),
        "cache_misses": [
            CacheMiss(14, 2, "idle", 1_380_000, 52_000, 0.21, "reported"),
            CacheMiss(52, 7, "compaction", 4000, 26_000, 0.104, "estimate"),
        ],
        "cache_miss_count": 2,
        "cache_hit_rate": 45_000 / 48_200,
        "budgets": [Budget("chat", 12, whole, 83.3, "warning", "budget ≥$10.00/$12.00")],
        "windows": [PlanWindow("5h", 300, 31, None, 0, "ok", "31%/5h", "resets in 2h 10m")],
        "notes": ["10 calls to qwen3-coder have no price, so the total is a floor. Add its rates to prices.toml."],
    }
    return no_chat(**fields | changes)


def status_of(series):
    """Of a chat that has no other branch and no subagent."""
    own = series_of([call for call in series.calls if not call.inherited]).tally
    usd, label = own.spend.usd, own.spend.label
    spent = Totals(own.calls, own.new_input, own.output, 0, 0, own.unpriced, usd, money(usd, label), label)
    unused = {"model": None, "context": None, "budgets": [], "windows": [], "segments": [], "level": "ok", "text": ""}
    return Status(session(), spent, spent, 0, effort=series.tally.last_effort, **unused)


def draw(view, width, height, calls=(), breakdown=None, cursor=None, key=None, title=TITLE):
    params = RenderParams(view=view, width=width, height=height, cursor=cursor, key=key)
    series = calls if isinstance(calls, Series) else series_of(list(calls))
    return render(params, series, lambda: breakdown, title, lambda: status_of(series))
