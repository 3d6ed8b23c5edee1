"""What the three agents' synthetic chats share."""

import itertools
import json
import os
import random
import time
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from tests.support.recordings import append

_WORDS = 'def|return|self|if|else|for|in|cart|total|=|(|)|[|]|:|"price"|item\n|\n\t|0|1|café|→|import'
PROSE = " ".join(random.Random(0).choices(_WORDS.split("|"), k=200_000))

# Median sizes in characters. They and the heavy tail follow two public Pi chats.
PROMPT, REPLY, COMMAND, TOOL_OUTPUT = 80, 150, 200, 1000

_COMPACT_AT = 170_000  # Under every long-context threshold, so one set of rates holds.
_seeds = itertools.count()


class Usage(NamedTuple):
    input: int = 0  # Uncached.
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


def line(record):
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"


def totals(chats):
    """What some sessions spent by themselves, in the form of a recording's truth."""
    spent = sum((chat.spent for chat in chats), Counter())
    usd = str(Decimal(spent["nanodollars"]) / 10**9) if spent["calls"] else None
    return {**{key: spent[key] for key in ("calls", *Usage._fields)}, "usd": usd}


class Chat(ABC):
    """One session file. `header`, `prompt` and `call` return the bytes that the agent would append, and count them as
    spent; `start`, `add_prompt`, `add_call` and `fill` also write them.

    `clock` is in Unix seconds, starts an hour ago unless given, and moves on some seconds with each line.
    """

    agent: str
    model: str
    nanodollars: Usage  # Per token.

    def __init__(self, home, cwd="/home/dev/shop", clock=None, rng=None, parent=None):
        self.home, self.cwd, self.parent = home, str(cwd), parent
        self.root, self.depth = (parent.root, parent.depth + 1) if parent else (self, 0)
        self.clock = time.time() - 3600 if clock is None else clock
        self.rng = rng or random.Random(next(_seeds))
        self.born = datetime.fromtimestamp(self.clock, UTC)
        self.id = self.uuid7()
        self.children, self.spent = [], Counter()
        self.last_id, self.context = None, 0
        if parent:
            parent.children.append(self)

    @property
    @abstractmethod
    def path(self): ...

    @abstractmethod
    def header(self): ...

    @abstractmethod
    def prompt(self, text=None): ...

    @abstractmethod
    def call(self, usage=None):
        """A response that runs one tool, and that tool's result."""

    def start(self, prompt=None):
        append(self.path, self.header() + self.prompt(prompt))
        return self

    def add_prompt(self, text=None):
        append(self.path, self.prompt(text))
        return self

    def add_call(self, usage=None):
        append(self.path, self.call(usage))
        return self

    def spawn(self, task=None):
        """Start a subagent, and return it."""
        return type(self)(self.home, self.cwd, self.clock + 1, self.rng, self).start(task)

    def fill(self, size):
        """Add calls and prompts until the file has `size` bytes, and date it by its last line."""
        with self.path.open("ab") as file:
            file.write(self.call())
            while file.tell() < size:
                file.write((self.prompt() if self.rng.random() < 0.1 else b"") + self.call())
        os.utime(self.path, (min(self.clock, time.time()),) * 2)
        return self

    def tree(self):
        """This session and all its descendants."""
        return [self, *(session for child in self.children for session in child.tree())]

    def truth(self):
        """The chat's figures so far, in the form of a root in a recording's truth."""
        return {
            "file": self.path.relative_to(self.home).as_posix(),
            "session_id": self.id,
            "direct": totals([self]),
            "inclusive": totals(self.tree()),
            "subagents": len(self.tree()) - 1,
        }

    def uuid7(self):
        return str(uuid.UUID(int=self.milliseconds << 80 | 7 << 76 | 2 << 62 | self.rng.getrandbits(62)))

    def hex_id(self, digits):
        return f"{self.rng.getrandbits(4 * digits):0{digits}x}"

    @property
    def milliseconds(self):
        return int(self.clock * 1000)

    def tick(self, seconds=1):
        """Move the clock on by up to `seconds`, and return the timestamp."""
        self.clock += self.rng.uniform(0.01, seconds)
        return datetime.fromtimestamp(self.clock, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def text(self, median):
        size = min(int(median * self.rng.lognormvariate(0, 1.3)) + 1, 120_000)
        start = self.rng.randrange(len(PROSE) - size)
        return PROSE[start : start + size]

    def tool_fails(self):
        return self.rng.random() < 0.05

    def bill(self, usage):
        """Count a call: the given one, or a random one that reads the context so far from the cache."""
        if usage is None:
            draw, cached = self.rng.randint, 0 if self.context > _COMPACT_AT else self.context
            usage = Usage(draw(1, 400), draw(20, 1200), cached, self.draw_cache_write())
        self.context = sum(usage)
        cost = sum(count * rate for count, rate in zip(usage, self.nanodollars, strict=True))
        self.spent.update(usage._asdict(), calls=1, nanodollars=cost)
        return usage

    def draw_cache_write(self):
        return self.rng.randint(200, 2500)
