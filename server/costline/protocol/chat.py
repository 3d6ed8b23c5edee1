"""What the server sends about one chat. Times are Unix milliseconds; a missing figure is None, never 0."""

from typing import Literal

from msgspec import UNSET, UnsetType, field

from costline.model.agent_name import AgentName
from costline.model.spend import Label
from costline.protocol.totals import Totals
from costline.protocol.wire import Wire

Level = Literal["ok", "warning", "error"]
MissCause = Literal["idle", "modelChange", "effortChange", "compaction", "unknown"]


class Target(Wire, omit_defaults=True):
    """Exactly one of `file`, `sessionId` and `cwd`. `subagent` narrows it to one node of that chat's tree."""

    file: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    subagent: str | None = None


class Session(Wire):
    agent: AgentName
    id: str
    file: str
    cwd: str | None
    title: str | None
    updated: int | None  # The last call or prompt anywhere in its tree.
    gone: bool  # Its file was deleted; the figures come from the ledger.
    repository: str | None = None  # The main checkout's folder, also in a worktree; outside git, the chat's folder.
    branch: str | None = None  # The git branch of its latest call.


class ChatCost(Wire):
    session: Session | None
    direct: Totals
    inclusive: Totals


class Summary(ChatCost):
    subagents: int


class Context(Wire):
    tokens: int
    window: int | None
    percent: float | None


class Budget(Wire):
    scope: Literal["chat", "day", "week", "month"]
    cap: float  # 0 if damage has left no amount; the cap then counts as reached.
    spent: Totals
    percent: float | None
    level: Level  # A warning from 80%, an error at the cap.
    text: str  # "budget ~$1.15/$2.50"
    unenforced: str | None = None  # Why nothing would stop the agent at this cap. Show it with the cap.


class PlanWindow(Wire):
    name: str  # Its length, "5h" or "7d", after the limit's name if that is not the main one.
    minutes: int
    percent: float | None  # None once the reset has passed.
    resets_at: int | None
    observed_at: int
    level: Level
    text: str  # "62%/5h"
    detail: str  # "resets in 2h 10m · as of 3m ago"
    full_at: int | None = None  # When it would be full at the pace of its recent readings, if that is before the reset.
    outlook: str = ""  # "78% of 5h, full at 16:40 at this pace, resets 17:45"


class Segment(Wire):
    """One part of the status text."""

    name: str  # direct, inclusive, subagents, context, effort, model, budget, windows, today, burn, cache or gone
    text: str
    level: Level
    priority: int = 0  # When room is short, drop all segments of the lowest priority, and so on.


class Status(Summary):
    model: str | None
    effort: str | None
    context: Context | None
    budgets: list[Budget]
    windows: list[PlanWindow]
    segments: list[Segment]
    level: Level  # The worst of the context, the budgets and the windows.
    text: str
    working: bool = False  # It was active in the last minute, or in the last five and is still in the middle of a turn.
    usd_per_hour: float | None = None  # Inclusive, over about its last hour. None unless it is working.
    subscription: int | UnsetType = UNSET
    seq: int | UnsetType = UNSET


class Subagent(Wire):
    id: str
    parent: str  # The id of a session listed earlier, or of the target itself.
    depth: int  # 1 for the target's own children.
    name: str
    direct: Totals
    inclusive: Totals
    gone: bool
    target: Target


class ModelCost(Wire):
    model: str
    totals: Totals


class PromptCost(Wire):
    number: int  # As in a trend's `prompt`; 0 holds calls before the first prompt.
    time: int | None
    text: str | None  # Its opening words, or None once the file is gone.
    inclusive: Totals


class ToolUse(Wire):
    name: str
    finished: int  # Failed and denied calls included.
    failed: int
    denied: int | None  # None where the file cannot tell a denial from a failure.
    output_bytes: int | None


class CacheMiss(Wire):
    call: int  # Index into the trend's calls.
    prompt: int
    cause: MissCause
    idle_ms: int | None  # Since the call before it.
    tokens: int  # Input and cache writes that were paid in full.
    usd: float | None  # The whole call's cost.
    label: Label


class CostParts(Wire):
    """Dollars by kind of token. They add up to the total."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    fees: float  # For web searches.
    unsplit: float  # Recorded costs that come with no parts, and that no known rates explain.


class MissesByCause(Wire):
    cause: MissCause
    calls: int
    extra_usd: float | None
    unpriced_calls: int


class CacheMisses(Wire):
    """On every branch, and in subagents too."""

    calls: int
    extra_usd: float | None  # What they cost beyond reading the same tokens from the cache.
    unpriced_calls: int  # Those with no known rates, which `extraUsd` leaves out.
    tokens: int  # Those that had been in the cache and were paid for in full again.
    causes: list[MissesByCause]  # Most expensive first.


class Causes(Wire):
    """Why some calls cost what they did. Only the parts add up; the rest overlap."""

    total: Totals
    parts: CostParts
    cache_misses: CacheMisses
    large_contexts: Totals  # Calls with over 100,000 tokens of prompt.
    by_subagents: Totals
    lead: list[str]  # The two or three largest causes, in sentences.


class Breakdown(Summary):
    tree: list[Subagent]  # Every descendant, depth first.
    models: list[ModelCost]  # Inclusive, most expensive first.
    prompts: list[PromptCost]  # Most expensive first.
    prompt_count: int
    tools: list[ToolUse]  # Inclusive, busiest first.
    all_tools: ToolUse
    cache_misses: list[CacheMiss]  # The 20 or so most expensive on the current branch, oldest first.
    cache_miss_count: int
    cache_hit_rate: float | None  # 0 to 1.
    agent_total: float | None  # The agent's own inclusive total, where it is comparable.
    unattributed: float | None  # Its excess over the calls that it covers.
    budgets: list[Budget]
    windows: list[PlanWindow]
    notes: list[str]
    why: Causes
    other_misses_usd: float | None = None  # The cost of the calls that `cacheMisses` leaves out.
    other_misses_label: Label = "absent"
    inherited_calls: int = 0  # Those on the current branch that were copied from the chat that paid for them.
    text: str | UnsetType = UNSET  # The plain report; in the result of costline/cost only.
    subscription: int | UnsetType = UNSET
    seq: int | UnsetType = UNSET


class Point(Wire):
    """One assistant response on the current branch."""

    time: int | None
    prompt: int  # Prompts are numbered in file order, so a branch can skip numbers.
    model: str
    effort: str | None
    input: int
    output: int
    cache_read: int
    cache_write: int
    context: int | None
    window: int | None
    usd: float | None
    label: Label
    tools: int
    duration_ms: int | None
    compaction: bool  # The first call after one.
    cache_miss: MissCause | None
    inherited: bool  # Copied from the chat that paid for it.
    subagent_usd: float | None = None  # All that the subagents which it started have spent. It is not part of `usd`.
    subagent_label: Label = "absent"


class Trends(Wire):
    start: int = field(name="from")
    calls: list[Point]
    text: str | UnsetType = UNSET  # The plain report; in the result of the request only.
    subscription: int | UnsetType = UNSET
    seq: int | UnsetType = UNSET
