"""Every chat under the agents' roots, with those that only the ledger remembers."""

from collections.abc import Iterable

from costline.agents import AGENT_NAMES
from costline.chats.tree import Tree, fetch_keys, strays
from costline.ingest.session_set import SessionSet, save, update
from costline.ingest.tracked_session import TrackedSession
from costline.limits.agent_reports import share_readings
from costline.model.agent_name import AgentName
from costline.model.facts import SessionFile
from costline.model.tree import forest
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within
from costline.sources.lines import stamp_if_any

_TREES_AT_ONCE = 64  # Their keys are all in memory together.


class AllChats:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.sets: list[SessionSet] = []
        self.trees: list[Tree] = []
        self.strays: list[SessionFile] = []  # Too damaged to be placed in any chat.

    def scan(
        self, agents: Iterable[AgentName] = AGENT_NAMES, since: int | None = None, share: bool = True
    ) -> "Job[AllChats]":
        """With `since`, only the files that can hold a call from then on, so trees may lack their older parts."""
        logs = []
        for name in agents:
            logs += self._open(name, since)
            yield None
        yield from update(logs, share=share)
        for files in self.sets:
            yield from self._link(files)
        return self

    def _open(self, name: AgentName, since: int | None) -> list[TrackedSession]:
        agent = self.services.agent(name)
        self.sets.append(files := SessionSet(self.services, agent))
        paths = [path for root in agent.roots for path in files.discovery.on_disk(root, deep=True)]
        if since is None:
            stored = files.shelf.records()
            paths += [path for path, (_, record) in stored.items() if record.listed]
        else:
            stamps = {path: stamp for path in paths if (stamp := stamp_if_any(path)) and stamp[1] >= since * 10**6}
            active = files.shelf.active_since(since)
            stored = files.shelf.records([*{*stamps, *active}])
            # A restored file is new, and may hold nothing new. Once it has been read, the ledger can tell.
            read = {
                path for path, (_, old) in stored.items() if old.listed and old.checkpoint.stamp == stamps.get(path)
            }
            paths = [*(stamps.keys() - read), *active]
        logs = files.open(filter(agent.read_by_default, dict.fromkeys(paths)), stored)
        for log in logs:
            log.include_in_reports()
        return logs

    def _link(self, files: SessionSet) -> Job[None]:
        yield from files.grow(lambda known: files.agent.named(known, files.discovery))
        yield from save(files.logs.values())
        nodes = files.agent.link(files.files)
        trees = [Tree(files, members) for members in forest(nodes)]
        for file in strays(files, nodes):
            owner = next((tree for tree in trees if is_within(file.path, tree.root.path.removesuffix(".jsonl"))), self)
            owner.strays.append(file)
        pooled = [tree for tree in trees if tree.pools()]
        for start in range(0, len(pooled), _TREES_AT_ONCE):
            some = pooled[start : start + _TREES_AT_ONCE]
            fetch_keys(files, some)
            for tree in some:
                yield from tree.settle()
                tree.release()
            yield None
        share_readings(self.services, trees)
        self.trees += trees
