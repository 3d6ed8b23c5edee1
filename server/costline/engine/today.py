"""Today's spend across all chats, from the files that were written today."""

import time
from contextlib import closing, suppress

from msgspec import Struct

from costline.engine.core import Engine
from costline.engine.files import save
from costline.engine.home import Home
from costline.engine.tree import Tree
from costline.engine.work import Work
from costline.model.spend import Spend, total

_FRESH_FOR = 30  # Seconds.
_LONGEST_DAY = 25 * 3_600_000  # Anything later has a wrong time.


class Shares(Struct):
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
            spend.gaps += any(is_whole or doubt.file or node.is_stand_in for doubt in tree.doubts(node))
            found[node.id] = spend
    return found


def shares(engine: Engine, known: Shares | None = None, seconds: float | None = None) -> Work[Shares]:
    """With `seconds`, it reads for about that long and may be incomplete. A later call goes on from there."""
    midnight, now = _midnight(), time.time()

    def if_fresh(found: Shares | None) -> Shares | None:
        fits = found and (found.midnight, found.prices) == (midnight, engine.table.fingerprint)
        return found if found and fits and found.complete and 0 <= now - found.taken < _FRESH_FOR else None

    if fresh := if_fresh(known) or if_fresh(engine.board.read("today", "", Shares)):
        return fresh
    result = Shares(midnight, now, engine.table.fingerprint, {}, complete=False)
    home, began = Home(engine), None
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
        engine.board.write("today", "", result)
    return result


def spent_today(known: Shares, tree: Tree | None) -> Spend:
    """The other chats' shares as they were, and this one's as it is."""
    own = _shares_of(tree, known.midnight, is_whole=True) if tree else {}
    ours = tree.figures() if tree else {}
    spend = total((*own.values(), *(share for session, share in known.sessions.items() if session not in ours)))
    spend.gaps += not known.complete
    return spend
