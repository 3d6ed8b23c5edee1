"""The sums of one strand of rows: all that a status line or a report needs."""

from collections.abc import Callable, Iterable

from msgspec import Struct, field

from costline.model.rows import Call, Claim, Compaction, Jump, Prompt, Row, Tool
from costline.model.spend import Spend

QUARTER_HOUR = 900_000  # Every time zone's midnight falls on one, so these sums serve them all.

Price = Callable[[Call], int | None]


class Bucket(Spend):
    """One model's calls within one quarter of an hour."""

    model: str = ""
    first: int = 0
    last: int = 0


class Fill(Struct, array_like=True, gc=False):
    """The latest reply. `tokens` is None when a compaction or a change of branch has made it out of date."""

    tokens: int | None
    time: int
    model: str
    provider: str | None
    effort: str | None
    window: int | None


def fill_of(reply: Call) -> Fill:
    return Fill(reply.tokens, reply.time, reply.model, reply.provider, reply.effort, reply.window)


class Sums(Struct, array_like=True, gc=False):
    total: Spend = field(default_factory=Spend)
    buckets: list[Bucket] = []
    last: Call | None = None  # The one call that can be revised without summing again.
    fill: Fill | None = None
    prompted: int = 0
    active: int = 0  # When it last spent or was prompted.
    opening: int | None = None  # The offset of the first prompt that is not inherited.
    owed: int = 0  # Compactions, less those whose usage is recorded.
    claim: Claim | None = None
    jumped: bool = False  # Since the latest reply.
    sealed: int = 0  # Buckets before this index end at a claim and take no more calls.

    def add(self, rows: Iterable[Row], keys: set[str], price: Price) -> bool:
        """Add rows, and their calls to `keys`. False means that the sums must be made again from `latest` rows."""
        exact = True
        fresh: list[Bucket] = []
        bucket = Bucket(first=-QUARTER_HOUR)
        reply = None
        for row in rows:
            if type(row) is Call:
                if row.kind == "reply":
                    reply, self.jumped = row, False
                elif self.jumped:
                    self._outdate(reply)
                    reply = None
                if row.inherited:
                    continue
                if row.key in keys:
                    if self.last is None or self.last.key != row.key or row.tokens < self.last.tokens:
                        exact = False
                        continue
                    fresh.append(self._withdrawn(self.last, price))
                keys.add(row.key)
                time = row.time
                if time // QUARTER_HOUR != bucket.first // QUARTER_HOUR or row.model != bucket.model:
                    fresh.append(bucket := Bucket(model=row.model, first=time, last=time))
                elif time > bucket.last:
                    bucket.last = time
                bucket.add_call(row, price(row))
                if row.kind != "part":
                    self.last = row
                    self.owed -= row.kind == "compaction"
            elif type(row) is str or type(row) is Tool:
                continue
            elif type(row) is Jump:
                self.jumped = True
            elif type(row) is Prompt and not row.inherited:
                if self.jumped:
                    self._outdate(reply)
                    reply = None
                self.prompted = max(self.prompted, row.time)
                self.active = max(self.active, row.time)
                if self.opening is None:
                    self.opening = row.offset
            elif type(row) is Compaction:
                self._outdate(reply)
                reply = None
                self.owed += row.owed
            elif type(row) is Claim:
                self._merge(fresh)
                fresh, bucket = [], Bucket(first=-QUARTER_HOUR)
                self.claim, self.sealed = row, len(self.buckets)
        self._remember(reply)
        self._merge(fresh)
        return exact

    def _withdrawn(self, call: Call, price: Price) -> Bucket:
        self.owed += call.kind == "compaction"
        bucket = Bucket(model=call.model, first=call.time, last=call.time)
        bucket.add_call(call, price(call), sign=-1)
        return bucket

    def _remember(self, reply: Call | None) -> None:
        if reply:
            self.fill = fill_of(reply)

    def _outdate(self, reply: Call | None) -> None:
        self._remember(reply)
        if self.fill:
            self.fill.tokens = None

    def _merge(self, fresh: list[Bucket]) -> None:
        buckets = self.buckets
        for new in fresh:
            self.total.add(new)
            self.active = max(self.active, new.last)
            quarter = new.first // QUARTER_HOUR
            # A withdrawal must meet the call that it undoes, even behind a seal.
            floor = 0 if new.reported + new.estimated + new.unpriced < 0 else self.sealed
            for index in range(len(buckets) - 1, max(floor, len(buckets) - 16) - 1, -1):
                old = buckets[index]
                if old.first // QUARTER_HOUR == quarter and old.model == new.model:
                    old.add(new)
                    old.first, old.last = min(old.first, new.first), max(old.last, new.last)
                    if old.label == "absent":
                        del buckets[index]
                        self.sealed -= index < self.sealed
                    break
            else:
                buckets.append(new)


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
        elif type(row) in (Call, Prompt, Compaction, Claim, Jump):
            kept.append(row)
    return kept
