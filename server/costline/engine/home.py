"""Every chat under the agents' roots, with those that only the ledger remembers."""

from collections.abc import Iterable

from costline.agents import NAMES, AgentName
from costline.engine.account import share_readings
from costline.engine.core import Engine
from costline.engine.files import FileSet, save, update
from costline.engine.log import Log
from costline.engine.tree import Tree, fetch_keys, strays
from costline.engine.work import Work
from costline.follow.lines import stamp_if_any
from costline.model.facts import SessionFile
from costline.model.tree import forest
from costline.settings.paths import is_within

_TREES_AT_ONCE = 64  # Their keys are all in memory together.


class Home:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.sets: list[FileSet] = []
        self.trees: list[Tree] = []
        self.strays: list[SessionFile] = []  # Too damaged to be placed in any chat.

    def scan(self, agents: Iterable[AgentName] = NAMES, since: int | None = None, share: bool = True) -> "Work[Home]":
        """With `since`, only the files that can hold a call from then on, so trees may lack their older parts."""
        logs = []
        for name in agents:
            logs += self._open(name, since)
            yield None
        yield from update(logs, share=share)
        for files in self.sets:
            yield from self._link(files)
        return self

    def _open(self, name: AgentName, since: int | None) -> list[Log]:
        agent = self.engine.agent(name)
        self.sets.append(files := FileSet(self.engine, agent))
        paths = [path for root in agent.roots for path in files.survey.on_disk(root, deep=True)]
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

    def _link(self, files: FileSet) -> Work[None]:
        yield from files.grow(lambda known: files.agent.named(known, files.survey))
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
        share_readings(self.engine, trees)
        self.trees += trees
