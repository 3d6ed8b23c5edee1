"""The rows that every reader emits and the ledger stores, in file order.

Rows are stored as arrays, so a new field goes last and needs a default. Times are Unix
milliseconds, and 0 when the file gives none. No row holds conversation text.
"""

from typing import Literal

from msgspec import Struct

from costline.model.mutable_struct import MutableStruct

Outcome = Literal["ok", "failed", "denied", "failedOrDenied"]

# A reply is a point on the charts. A part is more of the reply before it, billed for another model.
# The other kinds count in totals only.
CallKind = Literal["reply", "part", "compaction", "side"]


class RecordedCosts(Struct, array_like=True, gc=False):
    """Picodollars by kind of token."""

    input: int
    output: int
    cache_read: int
    cache_write: int


class Call(MutableStruct, tag=0, array_like=True):
    """One usage record for one model. A later row with the same key revises it."""

    key: str
    time: int
    model: str
    input: int  # Uncached only.
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int = 0  # Part of `cache_write`.
    picodollars: int | None = None  # As the agent recorded it.
    effort: str | None = None
    tools: int = 0
    began: int = 0  # When the message before the reply was written.
    inherited: bool = False  # Copied from the session that paid for it.
    provider: str | None = None  # Set when the table may price the call only if this is the model's vendor.
    tier: str | None = None  # "fast", "priority", "flex" or whatever the agent wrote; None is standard.
    window: int | None = None
    partial: bool = False  # The real usage may be higher.
    kind: CallKind = "reply"
    count: int = 1  # Requests behind this record.
    regional: bool = False
    searches: int = 0
    branch: str | None = None  # The git branch that was checked out.
    recorded_costs: RecordedCosts | None = None  # How the agent split `picodollars`.
    platform: str | None = None  # The cloud that served it: "bedrock", "vertex", "foundry" or "azure".
    region: str | None = None  # Of that cloud, if the record says: "global", "us", "eu", "us-gov" and so on.

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @property
    def prompt_size(self) -> int:
        """All its input, cached or not."""
        return self.input + self.cache_read + self.cache_write

    @property
    def context_tokens(self) -> int | None:
        """How full it left the context. A sum of several requests does not say."""
        return self.tokens if self.count <= 1 else None


class Prompt(Struct, tag=1, array_like=True, gc=False):
    """Something the user typed, or a subagent's task. Its words stay in the source, at `position`."""

    time: int
    position: int | None  # None once the source no longer holds it.
    inherited: bool = False
    turn: str | None = None  # Shared by a chat's prompt and the subagent work that it caused.


class Tool(Struct, tag=2, array_like=True, gc=False):
    """A finished tool call of the reply before it."""

    name: str
    outcome: Outcome
    size: int | None
    time: int
    inherited: bool = False


class Jump(Struct, tag=3, array_like=True, gc=False):
    """What follows continues from an earlier entry, or from nothing."""

    to: str | None


class Compaction(Struct, tag=4, array_like=True, gc=False):
    """The context was summarised. `owed` says that a call of kind "compaction" should exist for it."""

    owed: bool


class Effort(Struct, tag=5, array_like=True, gc=False):
    """The level for later replies on this branch that do not name their own."""

    level: str


class AgentTotal(Struct, tag=6, array_like=True, gc=False):
    """The agent's own inclusive total from `start` up to this row."""

    start: int
    picodollars: int


class Unrecorded(Struct, tag=7, array_like=True, gc=False):
    """A request that was billed and left no usage. It makes the session's total a floor."""

    what: str  # A noun that takes an "s" in the plural, such as "interrupted request".
    count: int = 1


class EndOfKept(Struct, tag=8, array_like=True, gc=False):
    """The rows before this one were kept from content that the source no longer has. No reader emits it."""


class PossibleRepeat(Struct, tag=9, array_like=True, gc=False):
    """The rows up to the next entry id are those of this entry. If it is known already, it was only written again."""

    entry: str


# A bare string is an entry id: it names the current place, for later jumps.
Row = str | Call | Prompt | Tool | Jump | Compaction | Effort | AgentTotal | Unrecorded | EndOfKept | PossibleRepeat
