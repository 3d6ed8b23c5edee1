"""Notes what cannot be found out later: a session's repository, and the git branch of each call."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING

from costline.ingest.accumulate import calls_in
from costline.ingest.row_store import Streams
from costline.model.facts import Facts
from costline.model.repository import Repository

if TYPE_CHECKING:
    from costline.sources.git import Checkout

# Milliseconds. The branch that is checked out now says nothing about a call that is older than this.
_AS_IT_HAPPENS = 120_000
_SECONDS_CACHED = 2


def repository_of(cwd: str) -> Repository | None:
    checkout = _checkout(cwd)
    return checkout.repository if checkout else None


def note_branches(streams: Streams, facts: Facts, source_modified: int) -> None:
    """Give each call that names no branch the one that git's files show, or else the one its session began on."""
    now = time.time() * 1000
    may_be_new = facts.cwd and abs(now - source_modified) < _AS_IT_HAPPENS
    if not (may_be_new or facts.branch):
        return
    new_calls = []
    for call in calls_in(streams):
        if call.branch is None:
            call.branch = facts.branch
            if abs(now - call.time) < _AS_IT_HAPPENS:
                new_calls.append(call)
    if new_calls and facts.cwd and (checkout := _checkout(facts.cwd)):
        branch = checkout.branch()
        for call in new_calls:
            call.branch = branch


def _checkout(cwd: str) -> "Checkout | None":
    return _cached_checkout(cwd, int(time.monotonic() // _SECONDS_CACHED))


@lru_cache(maxsize=256)
def _cached_checkout(cwd: str, _moment: int) -> "Checkout | None":
    """A scan asks about the same few folders thousands of times, and a server must not believe an answer for long."""
    from costline.sources.git import find_checkout

    return find_checkout(cwd)
