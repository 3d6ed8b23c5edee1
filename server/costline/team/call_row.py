"""Nothing about a call leaves the machine but the fields of `CallRow`."""

from msgspec import Struct


class CallRow(Struct, array_like=True, gc=False):
    """One call and model, with the columns of `costline.held_calls`. Costs are in picodollars."""

    id: str  # A digest of its id in exports, which can hold a path.
    time: int  # In Unix milliseconds, and 0 if it is not known.
    agent: str
    chat: str
    project: str | None
    branch: str | None = None
    model: str = ""
    by_subagent: bool = False
    part: int | None = None  # See `agents/parts.py`.
    is_summary: bool = False  # It stands for calls that another machine may hold under other ids.
    parent_chat: str | None = None  # For a subagent whose chat this machine lacks.
    subagent: str | None = None  # What its session would be called on a machine that lacks this chat.
    alias: str | None = None  # Set if other machines may hold the call under another id, such as this one.
    cache_write_1h: int = 0
    searches: int = 0
    # These are the fields of `Spend`, in its order.
    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    picodollars: int = 0
    reported: int = 0
    estimated: int = 0
    unpriced: int = 0
    unfinished: int = 0
    underpriced: int = 0
    gaps: int = 0
    # The rest are for `why`. First come the fields of `KindCosts`, in its order.
    input_cost: int = 0
    output_cost: int = 0
    cache_read_cost: int = 0
    cache_write_cost: int = 0
    fees: int = 0
    miss_cause: str | None = None
    miss_tokens: int | None = None
    miss_cost: int | None = None
