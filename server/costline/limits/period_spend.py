"""What all chats have spent in the current day, week or month."""

import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Literal, NamedTuple

from msgspec import Struct

from costline.chats.period_sums import catch_up_sums
from costline.chats.recent_sources import read_recent_sources
from costline.chats.tree import Tree
from costline.ledger.sums import as_stored_text, chats_between, count_of_strays
from costline.model.spend import Spend, total
from costline.model.sums import Bucket
from costline.runtime.jobs import Job
from costline.runtime.services import Services

PeriodName = Literal["day", "week", "month"]

_SCAN_EVERY = 30  # Seconds. An agent with no client is read this often.


class Span(NamedTuple):
    """In Unix milliseconds. The end is not included."""

    start: int
    end: int


class LastScan(Struct):
    """Shared between processes, so that few of them have to look through the agents' folders."""

    began: float
    since: int
    listed_everything: bool = True


class LastKnown(Struct):
    """A period's spend when the ledger could last be read."""

    span: Span
    prices: str  # The table's fingerprint.
    spend: Spend


def current_span(period: PeriodName) -> Span:
    """In local time. A week begins on Monday, as in reports."""
    now = time.localtime()
    year, month, day = now.tm_year, now.tm_mon, now.tm_mday
    if period == "month":
        return Span(_midnight(year, month, 1), _midnight(year, month + 1, 1))
    first_day, length = (day - now.tm_wday, 7) if period == "week" else (day, 1)
    return Span(_midnight(year, month, first_day), _midnight(year, month, first_day + length))


def _midnight(year: int, month: int, day: int) -> int:
    """A day or a month out of range carries over into the next."""
    return int(time.mktime((year, month, day, 0, 0, 0, 0, 0, -1))) * 1000


def spend_within(span: Span, buckets: list[Bucket]) -> Spend:
    return total(bucket for bucket in buckets if span.start <= bucket.first < span.end)


class PeriodSpend:
    """Whatever any process has put in the ledger counts at once, and a slow scan of the folders only adds to that.

    One chat can be taken from memory in place of the ledger, so that its newest calls count before they are saved.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._spent: dict[PeriodName, Spend] = {}
        self._of_others: dict[Span, Spend] = {}
        self._basis: object = None  # What `_of_others` was made from.
        self._last_scan: LastScan | None = None
        self._last_known: dict[PeriodName, LastKnown | None] = {}

    def spent(self, period: PeriodName) -> Spend:
        """As of the last update, which must have named this period."""
        return self._spent[period]

    def update(self, periods: list[PeriodName], live: Tree | None, seconds: float | None = None) -> Job[None]:
        """With `seconds`, it reads the agents' files for about that long, and the result may then be a floor."""
        spans = {period: current_span(period) for period in periods}
        live = live if live and live.is_in_reports else None
        failed_reads = self._services.ledger.failed_reads
        is_complete = yield from self._scan(min(span.start for span in spans.values()), seconds)
        of_others = yield from self.of_others(list(spans.values()), [live] if live else [])
        live_buckets = live.buckets(live.nodes) if live else []
        for period, span in spans.items():
            spend = total([of_others[span], spend_within(span, live_buckets), Spend(gaps=int(not is_complete))])
            found = LastKnown(span, self._services.table.fingerprint, spend)
            if self._services.ledger.failed_reads == failed_reads:
                self._note_known(period, found)
            else:
                spend = self._no_less_than_known(period, found)
            self._spent[period] = spend

    def _note_known(self, period: PeriodName, found: LastKnown) -> None:
        self._last_known[period] = found
        shared_state = self._services.shared_state
        # A server remembers it. Writing it after each append would wake every other server.
        if self._services.is_brief and shared_state.read("spent", period, LastKnown) != found:
            with suppress(OSError):
                shared_state.write("spent", period, found)

    def _no_less_than_known(self, period: PeriodName, found: LastKnown) -> Spend:
        """The files lack the chats that were deleted, and a ledger that is locked for a moment must not lift a cap."""
        earlier = self._last_known.get(period), self._services.shared_state.read("spent", period, LastKnown)
        spends = [each.spend for each in earlier if each and (each.span, each.prices) == (found.span, found.prices)]
        most = max([found.spend, *spends], key=lambda spend: spend.picodollars)
        return most if most is found.spend else total([most, Spend(gaps=1)])

    def of_others(self, spans: list[Span], live: Iterable[Tree]) -> Job[dict[Span, Spend]]:
        """What the ledger holds of all chats but these. It does not look through the agents' folders for more."""
        live_ids = {(tree.agent.name, as_stored_text(tree.root.id)) for tree in live}
        is_summed = (yield from catch_up_sums(self._services)) and not self._services.ledger.problem
        from_ledger = self._from_ledger(spans, live_ids) if is_summed else None
        return from_ledger or (yield from self._from_sources(spans, live_ids))

    def _from_ledger(self, spans: list[Span], live_ids: set[tuple[str, str]]) -> dict[Span, Spend] | None:
        ledger = self._services.ledger
        books = ledger.books()
        if books is None:
            return None
        basis = books.identity, books.change, live_ids, spans
        if basis != self._basis:
            chats = chats_between(ledger, min(span.start for span in spans), max(span.end for span in spans))
            strays = count_of_strays(ledger)
            if chats is None or strays is None:
                return None
            buckets = [bucket for chat in chats if (chat.agent, chat.id) not in live_ids for bucket in chat.buckets]
            found = {}
            for span in spans:
                spend = spend_within(span, buckets)
                repairs = [repair for repair in books.repairs if repair.time > span.start]
                spend.gaps += sum(bool(repair.incomplete) or not repair.all_accounted_for for repair in repairs)
                spend.gaps += strays  # Nothing says in which period their calls are.
                found[span] = spend
            self._of_others, self._basis = found, basis
        return self._of_others

    def _from_sources(self, spans: list[Span], live_ids: set[tuple[str, str]]) -> Job[dict[Span, Spend]]:
        """As a report would, for when the ledger cannot be written. That is slow, so the result is kept a while."""
        from costline.chats.all_chats import scan_all_chats

        basis = int(time.monotonic() // _SCAN_EVERY), live_ids, spans
        if basis != self._basis:
            found = yield from scan_all_chats(self._services)
            others = [tree for tree in found.trees if (tree.agent.name, as_stored_text(tree.root.id)) not in live_ids]
            buckets = [bucket for tree in others for bucket in tree.buckets(tree.nodes)]
            self._of_others, self._basis = {span: spend_within(span, buckets) for span in spans}, basis
            for span, spend in self._of_others.items():
                spend.gaps += (span.start < found.history_incomplete_before) + len(found.strays)
        return self._of_others

    def _scan(self, since: int, seconds: float | None) -> Job[bool]:
        """Returns whether every recent source has been read."""
        shared_state, now = self._services.shared_state, time.time()

        def is_recent(scan: LastScan) -> bool:
            return scan.since <= since and 0 <= now - scan.began < _SCAN_EVERY

        earlier = self._last_scan
        if not (earlier and is_recent(earlier)):
            earlier = shared_state.read("scan", "", LastScan)
        if earlier and is_recent(earlier):
            return earlier.listed_everything
        this_scan = LastScan(began=now, since=since)

        def read_sources() -> Job[None]:
            reading = read_recent_sources(self._services, since, in_parallel=seconds is None)
            this_scan.listed_everything = yield from reading

        reading_began = None
        with closing(read_sources()) as steps:
            for progress in steps:
                if progress and seconds is not None:
                    reading_began = reading_began or time.monotonic()
                    if time.monotonic() - reading_began > seconds:
                        return False
                yield progress
        self._last_scan = this_scan
        if not self._services.ledger.problem:  # Otherwise other processes cannot have what was read.
            with suppress(OSError):
                shared_state.write("scan", "", this_scan)
        return this_scan.listed_everything
