"""Homes of any size."""

import json
import random
import time

from tests.support.homes.chat import totals
from tests.support.homes.claude import Claude
from tests.support.homes.codex import Codex
from tests.support.homes.pi import Pi

AGENTS = {"pi": Pi, "claude": Claude, "codex": Codex}

_DAY = 86_400
_SUBAGENT_SHARE = 0.3
_BYTES_PER_SECOND = 400  # No chat grows more slowly, so one that starts this early has ended by now.


def make_home(out, megabytes, one=None, subagents=20, seed=1):
    """Write `out`/home and `out`/truth.json, which has the form of a recording's, and return the chats.

    With `one`, the home is a single chat of that agent. Otherwise each agent gets a third of the bytes, in many chats
    over the last 90 days.
    """
    home, rng, size = out.resolve() / "home", random.Random(seed), int(megabytes * 1e6)
    if one:
        began = time.time() - 3600 - size / _BYTES_PER_SECOND
        chats = [write_tree(AGENTS[one](home, clock=began, rng=rng), size, subagents)]
    else:
        chats = [chat for agent in AGENTS.values() for chat in write_chats(agent, home, rng, size // len(AGENTS))]
    truth = {
        "agent": one or "mixed",
        "home": str(home),
        "roots": [chat.truth() for chat in chats],
        "all": totals(session for chat in chats for session in chat.tree()),
    }
    (out / "truth.json").write_text(json.dumps(truth, indent=1))
    return chats


def write_chats(agent, home, rng, size):
    while size > 0:
        began = time.time() - rng.uniform(1, 90) * _DAY
        chat = agent(home, f"/home/dev/project{rng.randrange(25)}", began, rng)
        yield write_tree(chat, min(int(rng.lognormvariate(13.3, 1.2)), size), rng.choice((0, 0, 0, 1, 3, 8)))
        size -= sum(path.stat().st_size for path in {session.path for session in chat.tree()})


def write_tree(chat, size, subagents):
    chat.start()
    for child in [chat.spawn() for _ in range(subagents)]:
        child.fill(size * _SUBAGENT_SHARE / subagents)
    return chat.fill(size * (1 - _SUBAGENT_SHARE) if subagents else size)
