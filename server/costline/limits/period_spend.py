"""Today's spend across all chats, from the files that were written today."""

import time
from contextlib import closing, suppress

from msgspec import Struct

from costline.chats.all_chats import AllChats
from costline.chats.tree import Tree
from costline.ingest.session_set import save
from costline.model.spend import Spend, total
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_FRESH_FOR = 30  # Seconds.
_LONGEST_DAY = 25 * 3_600_000  # Anything later has a wrong time.


class PeriodSpend(Struct):
    """Each session's part of one day, shared between processes so that few of them have to look."""

    midnight: int
    taken: float
    prices: str
    sessions: dict[str, Spend]
    complete: bool


def _midnight() -> int:
    return int(time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1))) * 1000


def _shares_of(tree: Tree, midnight: int, is_whole: bool) -> dict[str, Spend]:
    found = {}
    for node in tree.nodes:
        sums = [each for each in map(tree.sums, node.parts) if each.active >= midnight]
        spend = total(bucket for each in sums for bucket in each.buckets if 0 <= bucket.first - midnight < _LONGEST_DAY)
        if sums:
            # In a tree without its older files, what they account for would seem to be missing.
            spend.gaps += any(
                is_whole or floor_reason.file or node.is_stand_in for floor_reason in tree.floor_reasons(node)
            )
            found[node.id] = spend
    return found


def shares(services: Services, known: PeriodSpend | None = None, seconds: float | None = None) -> Job[PeriodSpend]:
    """With `seconds`, it reads for about that long and may be incomplete. A later call goes on from there."""
    midnight, now = _midnight(), time.time()

    def if_fresh(found: PeriodSpend | None) -> PeriodSpend | None:
        fits = found and (found.midnight, found.prices) == (midnight, services.table.fingerprint)
        return found if found and fits and found.complete and 0 <= now - found.taken < _FRESH_FOR else None

    if fresh := if_fresh(known) or if_fresh(services.shared_state.read("today", "", PeriodSpend)):
        return fresh
    result = PeriodSpend(midnight, now, services.table.fingerprint, {}, complete=False)
    home, began = AllChats(services), None
    with closing(home.scan(since=midnight, share=seconds is None)) as scan:
        for progress in scan:
            if progress and seconds is not None and time.monotonic() - (began := began or time.monotonic()) > seconds:
                break
            yield progress
        else:
            result.complete = True
    if not result.complete:
        yield from save(log for files in home.sets for log in files.logs.values())
        return result
    for tree in home.trees:
        result.sessions |= _shares_of(tree, midnight, is_whole=False)
    with suppress(OSError):
        services.shared_state.write("today", "", result)
    return result


def spent_today(known: PeriodSpend, tree: Tree | None) -> Spend:
    """The other chats' shares as they were, and this one's as it is."""
    own = _shares_of(tree, known.midnight, is_whole=True) if tree else {}
    ours = tree.figures() if tree else {}
    spend = total((*own.values(), *(share for session, share in known.sessions.items() if session not in ours)))
    spend.gaps += not known.complete
    return spend
