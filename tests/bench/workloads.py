"""The sizes of a run, and its homes. A home is built once, and put back as it was each time a suite asks for it."""

import contextlib
import json
import os
import pickle
import random
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.homes import AGENTS, Pi, make_home, totals
from tests.support.homes.chat import PROSE
from tests.support.homes.real_shaped import write_real_shaped_chats
from tests.support.recordings import CLAUDE_SAMPLES

_MONTH = 30 * 86_400
_AGENT_FOLDERS = ".pi", ".claude", ".codex"


@dataclass(frozen=True)
class Sizes:
    """Homes and chats are in megabytes."""

    small_home: float = 10
    large_home: float = 1000
    huge_home: float | None = None
    real_shaped_home: float = 377
    kill_home: float = 100  # Enough for a scan to start its helper processes.
    small_chat: float = 1
    large_chat: float = 100
    giant_chat: float = 1000
    subagents: int = 1000
    page_subagents: int = 200
    depth: int = 100
    small_chats: int = 10_000
    years_of_chats: int = 50_000
    drawn_calls: int = 10_000
    rounds: int = 15  # Of a quick command or a request.
    slow_rounds: int = 3  # Of anything that reads a whole home.
    appends: int = 150
    idle_seconds: float = 30
    busy_seconds: int = 10
    cycles: int = 2000
    kills: int = 200
    team_calls: int = 5_000_000


FULL = Sizes()
QUICK = Sizes(
    small_home=1,
    large_home=10,
    real_shaped_home=4,
    kill_home=10,
    large_chat=4,
    giant_chat=10,
    subagents=30,
    page_subagents=20,
    depth=10,
    small_chats=150,
    years_of_chats=600,
    drawn_calls=500,
    rounds=2,
    slow_rounds=1,
    appends=10,
    idle_seconds=2,
    busy_seconds=1,
    cycles=20,
    kills=10,
    team_calls=100_000,
)


@dataclass
class Home:
    path: Path
    chats: list

    def truth(self):
        return totals(session for chat in self.chats for session in chat.tree())

    def ordinary(self, agent):
        """The agent's chat that is nearest to 150 calls, about 1 MB, with subagents if any has them."""
        chats = [chat for chat in self.chats if chat.agent == agent]
        return min(chats, key=lambda chat: (not chat.children, abs(totals(chat.tree())["calls"] - 150)))

    @contextlib.contextmanager
    def without_session_files(self):
        moves = [(self.path / name, self.path.parent / name) for name in _AGENT_FOLDERS]
        for here, away in moves:
            here.rename(away)
        try:
            yield
        finally:
            for here, away in moves:
                away.rename(here)


def empty_ledger(folder):
    shutil.rmtree(folder / ".local/state", ignore_errors=True)


def tree_bytes(chat):
    return sum(session.path.stat().st_size for session in chat.tree())


def claude_input(sample, chat):
    """A recorded input of Claude Code's status line or hooks, about this chat."""
    recorded = json.loads((CLAUDE_SAMPLES / f"{sample}.json").read_bytes())
    return {**recorded, "session_id": chat.id, "transcript_path": str(chat.path), "cwd": chat.cwd}


class _ShortPathPi(Pi):
    """Whole ids in 100 nested folders would pass the longest path that Linux allows."""

    @property
    def path(self):
        return self.parent.path.with_suffix("") / self.id[-8:] / "run-0/session.jsonl" if self.parent else super().path


@dataclass
class Bench:
    folder: Path
    seed: int
    sizes: Sizes
    rng: random.Random = field(default_factory=random.Random)

    def mixed(self, megabytes):
        return self._home(f"mixed-{megabytes}", lambda home, _: make_home(home.parent, megabytes, seed=self.seed))

    def real_shaped(self, megabytes):
        return self._home(f"real-{megabytes}", lambda home, rng: write_real_shaped_chats(home, rng, megabytes))

    def small_chats(self, count):
        def build(home, rng):
            for number in range(count):
                agent, began = [*AGENTS.values()][number % len(AGENTS)], time.time() - rng.uniform(0.1, 3) * _MONTH
                yield (
                    agent(home, f"/home/dev/project{number % max(25, count // 200)}", began, rng)
                    .start()
                    .add_call()
                    .add_call()
                )

        return self._home(f"small-{count}", build)

    def chat(self, agent, megabytes):
        """A chat with 20 subagents, alone in its home."""
        name = f"{agent}-{megabytes}"
        return self._home(name, lambda home, _: make_home(home.parent, megabytes, agent, seed=self.seed)).chats[0]

    def tree(self, agent, subagents, nested):
        def grow(chat):
            for _ in range(subagents):
                child = chat.spawn().fill(40_000)
                chat = child if nested else chat

        return self._grown(agent, f"{'deep' if nested else 'wide'}-{subagents}", grow)

    def calls(self, agent, count, prompt_size=80, calls_per_prompt=10):
        def grow(chat):
            for number in range(1, count):
                if number % calls_per_prompt == 0:
                    chat.add_prompt(PROSE[:prompt_size])
                chat.add_call()

        return self._grown(agent, f"calls-{count}-{prompt_size}-{calls_per_prompt}", grow)

    def _grown(self, agent, name, grow):
        def build(home, rng):
            kind = _ShortPathPi if agent == "pi" else AGENTS[agent]
            grow(chat := kind(home, clock=time.time() - _MONTH, rng=rng).start().add_call())
            return [chat]

        return self._home(f"{agent}-{name}", build).chats[0]

    def _home(self, name, build):
        out = self.folder / f"{self.seed}-{name}"
        home, manifest = out / "home", out / "manifest.pickle"
        if not manifest.exists() or any((out / folder).exists() for folder in _AGENT_FOLDERS):
            shutil.rmtree(out, ignore_errors=True)
            chats = list(build(home, random.Random(self.seed)))
            manifest.write_bytes(pickle.dumps((chats, _files(home))))
            os.sync()  # Writing back would otherwise compete with what is timed.
        chats, built = pickle.loads(manifest.read_bytes())
        empty_ledger(home)
        for path, status in _files(home).items():
            if path not in built:
                os.unlink(path)
            elif status.st_size != built[path].st_size:
                os.truncate(path, built[path].st_size)
                os.utime(path, (built[path].st_mtime,) * 2)
        return Home(home, chats)


def _files(home):
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(home) for name in names)
    return {path: os.stat(path) for path in paths}
