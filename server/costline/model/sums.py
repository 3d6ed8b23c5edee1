"""The sums of one stream of rows: all that a status line or a report needs."""

from collections.abc import Callable, Iterable
from itertools import groupby

from msgspec import Struct, field

from costline.model.mutable_struct import MutableStruct
from costline.model.rows import AgentTotal, Call, Compaction, EndOfKept, Jump, Prompt, Row, Tool, Unrecorded
from costline.model.spend import Spend, spend_of

QUARTER_HOUR = 900_000  # Every time zone's midnight falls on one, so these sums serve them all.

# Raise it when `Sums` or anything in it changes shape or meaning. Stored sums are then made again from the rows.
SUMS_VERSION = 1

_RECENT_BUCKETS = 16  # Calls come nearly in order, and a second bucket for one quarter hour does no harm.

Price = Callable[[Call], int | None]


class Bucket(Spend):
    """The calls of one model on one git branch within one quarter of an hour."""

    model: str = ""
    first: int = 0  # The time of its first call.
    last: int = 0
    branch: str | None = None


class LastReply(Struct, array_like=True, gc=False):
    """The latest reply. `tokens` is None when a compaction or a change of branch has made it out of date."""

    tokens: int | None
    time: int
    model: str
    provider: str | None
    effort: str | None
    window: int | None


def last_reply_of(reply: Call) -> LastReply:
    return LastReply(reply.context_tokens, reply.time, reply.model, reply.provider, reply.effort, reply.window)


class Sums(MutableStruct, array_like=True):
    """Running sums that grow by appended rows, at a cost that does not depend on how many came before."""

    total: Spend = field(default_factory=Spend)
    buckets: list[Bucket] = []
    last_call: Call | None = None  # The one call that can be revised without summing again.
    last_reply: LastReply | None = None
    prompted: int = 0  # The time of its last prompt.
    active: int = 0  # When it last spent or was prompted.
    first_prompt: int | None = None  # The position of the first prompt that is not inherited.
    unrecorded_compactions: int = 0  # Compactions, less those whose usage is recorded.
    unrecorded: dict[str, int] = {}  # Other requests that left no usage, by what they were.
    agent_total: AgentTotal | None = None
    jumped: bool = False  # Since the latest reply.
    buckets_in_agent_total: int = 0  # The buckets before this index take no more calls.

    def add(self, rows: Iterable[Row], keys: set[str], price: Price) -> bool:
        """Add rows, and their calls to `keys`. False means that the sums must be made again from `latest` rows."""
        # This loop runs for every row of a scan, so it works on locals and counts calls in runs.
        is_exact, last_call, jumped = True, self.last_call, self.jumped
        uncounted: list[Call] = []
        reply = None
        for row in rows:
            if type(row) is str or type(row) is Tool:
                continue
            if type(row) is Call:
                if row.kind == "reply":
                    reply, jumped = row, False
                elif jumped:
                    self._forget_context(reply)
                    reply = None
                if row.inherited:
                    continue
                if row.key in keys:
                    if last_call is None or last_call.key != row.key or not supersedes(row, last_call):
                        is_exact = False
                        continue
                    self._count(uncounted, price)
                    self._withdraw(last_call, price)
                keys.add(row.key)
                uncounted.append(row)
                if row.kind != "part":
                    last_call = row
            elif type(row) is Jump:
                jumped = True
            elif type(row) is Prompt and not row.inherited:
                if jumped:
                    self._forget_context(reply)
                    reply = None
                self._note_prompt(row)
            elif type(row) is Compaction:
                self._forget_context(reply)
                reply = None
                self.unrecorded_compactions += row.owed
            elif type(row) is AgentTotal:
                self._count(uncounted, price)
                self.agent_total, self.buckets_in_agent_total = row, len(self.buckets)
            elif type(row) is Unrecorded:
                self.unrecorded[row.what] = self.unrecorded.get(row.what, 0) + row.count
            elif type(row) is EndOfKept:
                last_call = None
        self._count(uncounted, price)
        self.last_call, self.jumped = last_call, jumped
        if reply:
            self.last_reply = last_reply_of(reply)
        return is_exact

    def _note_prompt(self, prompt: Prompt) -> None:
        self.prompted = prompt.time or self.prompted
        self.active = max(self.active, prompt.time)
        if self.first_prompt is None:
            self.first_prompt = prompt.position

    def _forget_context(self, newest_reply: Call | None) -> None:
        """Keep what the latest reply says, except how full it left the context."""
        if newest_reply:
            self.last_reply = last_reply_of(newest_reply)
        if self.last_reply:
            self.last_reply.tokens = None

    def _count(self, calls: list[Call], price: Price) -> None:
        """Move the calls out of the list and into buckets."""
        for (_, model, branch), group in groupby(calls, _bucket_key):
            run = list(group)
            times = [call.time for call in run]
            self.unrecorded_compactions -= [call.kind for call in run].count("compaction")
            bucket = Bucket(model=model, first=min(times), last=max(times), branch=branch)
            bucket.add(spend_of(run, map(price, run)))
            self._merge(bucket, first_open=self.buckets_in_agent_total)
        calls.clear()

    def _withdraw(self, call: Call, price: Price) -> None:
        self.unrecorded_compactions += call.kind == "compaction"
        bucket = Bucket(model=call.model, first=call.time, last=call.time, branch=call.branch)
        bucket.add(Spend().minus(spend_of([call], [price(call)])))
        # It must meet the call that it undoes, even in a bucket that takes no more calls.
        self._merge(bucket, first_open=0)

    def _merge(self, new: Bucket, first_open: int) -> None:
        self.total.add(new)
        self.active = max(self.active, new.last)
        buckets = self.buckets
        for index in reversed(range(max(first_open, len(buckets) - _RECENT_BUCKETS), len(buckets))):
            old = buckets[index]
            same_quarter = old.first // QUARTER_HOUR == new.first // QUARTER_HOUR
            if same_quarter and old.model == new.model and old.branch == new.branch:
                old.add(new)
                old.first, old.last = min(old.first, new.first), max(old.last, new.last)
                if old.label == "absent":  # Its only call was withdrawn.
                    del buckets[index]
                    if index < self.buckets_in_agent_total:
                        self.buckets_in_agent_total -= 1
                return
        buckets.append(new)


def _bucket_key(call: Call) -> tuple[int, str, str | None]:
    return call.time // QUARTER_HOUR, call.model, call.branch


def supersedes(new: Call, old: Call) -> bool:
    """A repeat of a call can hold less than the call did, as the zeroed copies in a fork do."""
    return new.tokens >= old.tokens


def latest(rows: Iterable[Row]) -> list[Row]:
    """The rows that sums need, with each call once: in its first place, as last revised."""
    needed: list[Row] = []
    places: dict[str, tuple[int, Call]] = {}
    for row in rows:
        if type(row) is str or type(row) is Tool:
            continue
        if type(row) is not Call or row.inherited:
            needed.append(row)
        elif row.key not in places:
            places[row.key] = len(needed), row
            needed.append(row)
        else:
            place, old = places[row.key]
            if supersedes(row, old):
                needed[place] = row
                places[row.key] = place, row
    return needed


def own_calls(rows: Iterable[Row]) -> list[Call]:
    """Each call that is not inherited once, as last revised."""
    return [row for row in latest(rows) if type(row) is Call and not row.inherited]
