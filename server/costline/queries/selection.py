"""Which chats and calls a scope covers. Every listing, report and export chooses them here, so they all agree."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import TYPE_CHECKING

from costline.agents import AGENT_NAMES
from costline.chats.floors import FOR_EVER
from costline.chats.period_chats import PeriodChats
from costline.ingest.git_facts import repository_of
from costline.ledger.sums import ChatSpend
from costline.limits.agent_reports import share_plan_readings
from costline.model.repository import Repository
from costline.model.rows import Call
from costline.model.spend import Spend, total
from costline.model.sums import Bucket
from costline.protocol.report import ScopeParams
from costline.queries.origin import Origin, origin_of
from costline.queries.period import Period, typed_period
from costline.queries.projects import Projects
from costline.queries.totals import LEDGER_REPAIRED, doubtful_calls
from costline.render.text import counted
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.config import TeamSettings
from costline.settings.paths import is_within, local_path, real_path, spellings

if TYPE_CHECKING:
    from costline.chats.tree import Tree

UNKNOWN = "unknown"


class Selection:
    """The chats that were found for a scope, and the tests that say what in them it covers."""

    def __init__(self, scope: ScopeParams, period: Period, found: PeriodChats, team: TeamSettings) -> None:
        self.period, self.projects = period, Projects(found.repositories)
        self._scope, self._found, self._team = scope, found, team
        self._folders = None if scope.cwd is None else spellings(local_path(scope.cwd))
        self._project_at_path = self._project_at(scope.project) if scope.project else None
        self._has_place = cache(self._has_place_uncached)
        self._has_kind = cache(self._has_kind_uncached)
        self._narrows_chats = scope.cwd is not None or scope.project is not None
        self._narrows_kinds = scope.model is not None or scope.branch is not None
        self.narrows_calls = period.is_bounded or self._narrows_kinds

    def _project_at(self, text: str) -> str | None:
        """None if the text is a project's name and no path."""
        if not (text.startswith((".", "~", "/", "\\", "file://")) or text[1:2] == ":"):
            return None
        if text.startswith("\\") or text[1:2] == ":":
            return self._project_in(text, repository_of(text) if os.path.isabs(text) else None)
        folder = local_path(text)
        return self._project_in(folder, repository_of(folder))

    def _project_in(self, folder: str, repository: Repository | None) -> str | None:
        """For a folder of this machine."""
        return self.projects.of(folder, repository)

    @cached_property
    def origin(self) -> Origin:
        """This machine's."""
        return origin_of(self._team)

    def origin_of(self, chat: ChatSpend) -> Origin:
        return self.origin

    def _has_place_uncached(self, cwd: str | None, repository: Repository | None) -> bool:
        if self._folders is not None:
            paths = spellings(cwd) if cwd else set()
            if not any(is_within(path, top) for path in paths for top in self._folders):
                return False
        wanted, project = self._scope.project, self.projects.of(cwd, repository)
        if wanted is None or project is None:
            return wanted in (None, UNKNOWN)
        if self._project_at_path:
            return real_path(self._project_at_path) in spellings(project) or project == self._project_at_path
        return self.projects.is_called(project, wanted)

    def _has_kind_uncached(self, model: str, branch: str | None) -> bool:
        wanted_model, wanted_branch = self._scope.model, self._scope.branch
        if wanted_branch is not None and not fnmatchcase(branch or UNKNOWN, wanted_branch):
            return False
        if wanted_model is None:
            return True
        # The whole id of a model that was ever used means that model, though other ids may contain it.
        if wanted_model in self._found.models:
            return model == wanted_model
        return fnmatchcase((model or UNKNOWN).lower(), f"*{wanted_model.lower()}*")

    def chats(self) -> list[ChatSpend]:
        """A chat can have several entries. Their buckets still have to go through `buckets`."""
        if not self._narrows_chats:
            return self._found.chats
        return [chat for chat in self._found.chats if self._has_place(chat.cwd, chat.repository)]

    def buckets(self, buckets: list[Bucket], period: Period | None = None) -> list[Bucket]:
        """Those that are covered, or would be in another period."""
        period = period or self.period
        if self._narrows_kinds:
            buckets = [bucket for bucket in buckets if self._has_kind(bucket.model, bucket.branch)]
        if period.is_bounded:
            buckets = [bucket for bucket in buckets if period.start <= bucket.first < period.end]
        return buckets

    def spend(self, buckets: list[Bucket]) -> Spend:
        return total(self.buckets(buckets))

    def has_call(self, call: Call) -> bool:
        period = self.period
        is_in_period = not period.is_bounded or period.start <= call.time < period.end
        return is_in_period and (not self._narrows_kinds or self._has_kind(call.model, call.branch))

    def trees(self) -> "Job[list[Tree]]":
        """Load the chats that have anything covered. It can give others that lie in the right place too."""

        def is_wanted(chat: ChatSpend) -> bool:
            return self._has_place(chat.cwd, chat.repository) and bool(self.buckets(chat.buckets))

        trees = yield from self._found.trees(is_wanted)
        return [tree for tree in trees if self._has_place(tree.cwd, tree.repository)]

    def may_lack_calls_at(self, time: int) -> bool:
        """Whether the ledger may have lost calls from this time or later."""
        return time < self._found.history_incomplete_before

    def overall(self, parts: Iterable[Spend]) -> Spend:
        """The sum of all that is covered, as a floor if calls that belong to no known chat may be missing."""
        spend = total(parts)
        spend.gaps += self.may_lack_calls_at(self.period.start) + self._found.strays
        return spend

    def notes(self, overall: Spend) -> list[str]:
        notes = []
        if self.may_lack_calls_at(self.period.start) and self._found.history_incomplete_before != FOR_EVER:
            notes.append(LEDGER_REPAIRED)
        if self._found.strays:
            notes.append(f"{self._found.strays:,} of the files and folders could not be read at all.")
        if overall.unpriced:
            notes.append(f"{overall.unpriced:,} of {counted(overall.calls, 'call')} could not be priced.")
        return notes + doubtful_calls(overall)


def period_of(scope: ScopeParams) -> Period:
    return typed_period(period=scope.period, since=scope.since, until=scope.until, timezone=scope.timezone)


def select(
    services: Services,
    scope: ScopeParams,
    *,
    also_since: int = FOR_EVER,
    needs_detail: bool = False,
    needs_chats: bool = True,
) -> Job[Selection]:
    """From the ledger's sums. With `also_since`, its chats reach back to that time, for a comparison.

    Without `needs_chats`, an entry may stand for many chats of one agent, and there are no trees.
    """
    period = period_of(scope)
    found = PeriodChats(services, min(period.start, also_since), period.end, needs_detail)
    needs_chats = needs_chats or scope.cwd is not None or scope.project is not None
    yield from found.load([scope.agent] if scope.agent else AGENT_NAMES, None if needs_chats else period.day_of)
    share_plan_readings(services, found.linked_trees)
    return Selection(scope, period, found, services.config.team)


def select_for_trees(services: Services, scope: ScopeParams, *, needs_detail: bool = False) -> Job[Selection]:
    """For a caller that will load every chat that is covered, and with no period or model wants idle chats too."""
    period = period_of(scope)
    if period.is_bounded:
        return (yield from select(services, scope, needs_detail=needs_detail))
    found = PeriodChats(services, period.start, period.end, needs_detail)
    yield from found.link_everything([scope.agent] if scope.agent else AGENT_NAMES)
    share_plan_readings(services, found.linked_trees)
    return Selection(scope, period, found, services.config.team)
