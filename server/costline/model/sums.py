"""The sums of one stream of rows: all that a status line or a report needs."""

from collections.abc import Callable, Iterable
from itertools import groupby

from msgspec import Struct, field

from costline.model.rows import AgentTotal, Call, Compaction, Jump, Prompt, Row, Tool
from costline.model.spend import Spend, spend_of

QUARTER_HOUR = 900_000  # Every time zone's midnight falls on one, so these sums serve them all.

_RECENT_BUCKETS = 16  # Calls come nearly in order, and a second bucket for one quarter hour does no harm.

Price = Callable[[Call], int | None]


class Bucket(Spend):
    """One model's calls within one quarter of an hour."""

    model: str = ""
    first: int = 0
    last: int = 0


class LastReply(Struct, array_like=True, gc=False):
    """The latest reply. `tokens` is None when a compaction or a change of branch has made it out of date."""

    tokens: int | None
    time: int
    model: str
    provider: str | None
    effort: str | None
    window: int | None


def last_reply_of(reply: Call) -> LastReply:
    return LastReply(reply.tokens, reply.time, reply.model, reply.provider, reply.effort, reply.window)


class Sums(Struct, array_like=True, gc=False):
    total: Spend = field(default_factory=Spend)
    buckets: list[Bucket] = []
    last: Call | None = None  # The one call that can be revised without summing again.
    last_reply: LastReply | None = None
    prompted: int = 0
    active: int = 0  # When it last spent or was prompted.
    opening: int | None = None  # The offset of the first prompt that is not inherited.
    owed: int = 0  # Compactions, less those whose usage is recorded.
    claim: AgentTotal | None = None
    jumped: bool = False  # Since the latest reply.
    sealed: int = 0  # Buckets before this index end at a claim and take no more calls.

    def add(self, rows: Iterable[Row], keys: set[str], price: Price) -> bool:
        """Add rows, and their calls to `keys`. False means that the sums must be made again from `latest` rows."""
        exact, last, jumped = True, self.last, self.jumped
        calls: list[Call] = []
        reply = None
        for row in rows:
            if type(row) is str or type(row) is Tool:
                continue
            if type(row) is Call:
                if row.kind == "reply":
                    reply, jumped = row, False
                elif jumped:
                    reply = self._outdated(reply)
                if row.inherited:
                    continue
                if row.key in keys:
                    if last is None or last.key != row.key or not supersedes(row, last):
                        exact = False
                        continue
                    self._count(calls, price)
                    self._withdraw(last, price)
                keys.add(row.key)
                calls.append(row)
                if row.kind != "part":
                    last = row
            elif type(row) is Jump:
                jumped = True
            elif type(row) is Prompt and not row.inherited:
                reply = self._outdated(reply) if jumped else reply
                self._note_prompt(row)
            elif type(row) is Compaction:
                reply = self._outdated(reply)
                self.owed += row.owed
            elif type(row) is AgentTotal:
                self._count(calls, price)
                self.claim, self.sealed = row, len(self.buckets)
        self._count(calls, price)
        self.last, self.jumped, self.last_reply = last, jumped, last_reply_of(reply) if reply else self.last_reply
        return exact

    def _note_prompt(self, prompt: Prompt) -> None:
        self.prompted, self.active = max(self.prompted, prompt.time), max(self.active, prompt.time)
        if self.opening is None:
            self.opening = prompt.offset

    def _outdated(self, reply: Call | None) -> Call | None:
        """Keep what the latest reply says, except its tokens. Returns that no reply is left to note."""
        self.last_reply = last_reply_of(reply) if reply else self.last_reply
        if self.last_reply:
            self.last_reply.tokens = None
        return None

    def _count(self, calls: list[Call], price: Price) -> None:
        """Move the calls into buckets."""
        for (_, model), group in groupby(calls, lambda call: (call.time // QUARTER_HOUR, call.model)):
            run = list(group)
            times = [call.time for call in run]
            self.owed -= [call.kind for call in run].count("compaction")
            self._merge(spend_of(run, map(price, run)), model, min(times), max(times), self.sealed)
        calls.clear()

    def _withdraw(self, call: Call, price: Price) -> None:
        self.owed += call.kind == "compaction"
        # It must meet the call that it undoes, even behind a seal.
        self._merge(Spend().minus(spend_of([call], [price(call)])), call.model, call.time, call.time, floor=0)

    def _merge(self, spend: Spend, model: str, first: int, last: int, floor: int) -> None:
        self.total.add(spend)
        self.active = max(self.active, last)
        buckets = self.buckets
        for index in reversed(range(max(floor, len(buckets) - _RECENT_BUCKETS), len(buckets))):
            old = buckets[index]
            if old.first // QUARTER_HOUR == first // QUARTER_HOUR and old.model == model:
                old.add(spend)
                old.first, old.last = min(old.first, first), max(old.last, last)
                if old.label == "absent":
                    del buckets[index]
                    self.sealed -= index < self.sealed
                return
        buckets.append(new := Bucket(model=model, first=first, last=last))
        new.add(spend)


def supersedes(new: Call, old: Call) -> bool:
    return new.tokens >= old.tokens


def latest(rows: Iterable[Row]) -> list[Row]:
    """The rows that sums need, with each call once: in its first place, as last revised."""
    kept: list[Row] = []
    places: dict[str, tuple[int, Call]] = {}
    for row in rows:
        if type(row) is Call and not row.inherited:
            place, old = places.setdefault(row.key, (len(kept), row))
            if old is row:
                kept.append(row)
            elif supersedes(row, old):
                kept[place] = row
                places[row.key] = place, row
        elif type(row) in (Call, Prompt, Compaction, AgentTotal, Jump):
            kept.append(row)
    return kept
