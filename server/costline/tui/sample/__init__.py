"""A made-up Pi chat that shows every feature, and a few chats beside it, in a home folder of its own."""

import asyncio
import os
import site
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec import json

from costline.protocol.chat import Target
from costline.tui.sample.other_agents import ClaudeChat, CodexChat, SteadyChat
from costline.tui.sample.pi_file import HAIKU, OPUS, RATES, SONNET, Append, PiFile

_CONTEXT_WINDOW = 200_000
_CHAT_BUDGET_USD = 10
_MINUTE = 60_000
# The sample's server gets only the variables that start like these, which Python needs in order to run. Any other
# could lead it to the user's own chats, settings or ledger.
_KEPT_VARIABLES = ("PATH", "PYTHON", "LANG", "LC_", "TZ", "LD_", "DYLD_", "SYSTEMROOT", "WINDIR")


class _OtherChat(NamedTuple):
    kind: type[SteadyChat]
    model: str
    folder: str
    branch: str
    prompt: str
    began_minutes_ago: int
    minutes: int
    seconds_per_call: int


_OTHER_CHATS = [
    _OtherChat(ClaudeChat, OPUS, "api", "rate-limits", "Add rate limits to the public API", 22, 45, 7),
    _OtherChat(CodexChat, "gpt-5.3-codex", "api/.worktrees/flaky", "flaky-tests", "Find the flaky tests", 36, 60, 9),
    _OtherChat(ClaudeChat, SONNET, "docs", "main", "Rewrite the quick start", 50, 14, 12),
    _OtherChat(ClaudeChat, SONNET, "api", "main", "Why is the nightly build red?", 95, 6, 10),
    _OtherChat(ClaudeChat, OPUS, "api", "billing", "Move billing to the new queue", 26 * 60, 40, 8),
    _OtherChat(ClaudeChat, OPUS, "api", "search", "Speed up the search", 9 * 24 * 60, 40, 8),
]


class Sample:
    """The sample's lines in order of time. They are written only when asked, and only inside `home`."""

    def __init__(self, home: Path, share_done: float = 1.0) -> None:
        """`share_done` is how much of the Pi chat lies before this moment."""
        self.home = home
        self.now = int(time.time() * 1000)
        agent, shop = home / ".pi" / "agent", home / "shop"
        self.file = agent / "sessions" / "--shop--" / "sample.jsonl"
        self.target = Target(file=str(self.file))
        from_zero = self._pi_chat(began=0)
        moment_reached = from_zero[round((len(from_zero) - 1) * share_done)].time
        self.appends = self._pi_chat(began=self.now - moment_reached) + self._other_chats()
        self.appends.sort(key=lambda each: each.time)

        models = [{"id": model, "contextWindow": _CONTEXT_WINDOW} for model in RATES]
        _append(agent / "models.json", json.encode({"providers": {"anthropic": {"models": models}}}))
        _append(agent / "extensions" / "costline" / "index.ts", b"")  # Without it, the cap would be "not enforced".
        _append(shop / ".git" / "HEAD", b"ref: refs/heads/gift-cards\n")
        _append(shop / ".costline.toml", f"[budget]\nchat = {_CHAT_BUDGET_USD}\n".encode())

    def _pi_chat(self, began: int) -> list[Append]:
        appends: list[Append] = []
        _story(PiFile(self.file, cwd=self.home / "shop", time=began, appends=appends, random=Random(7)))
        return sorted(appends, key=lambda each: each.time)

    def _other_chats(self) -> list[Append]:
        appends = []
        for seed, other in enumerate(_OTHER_CHATS):
            began = self.now - other.began_minutes_ago * _MINUTE
            cwd = self.home / other.folder
            chat = other.kind(self.home, cwd=cwd, branch=other.branch, model=other.model, began=began, seed=seed)
            appends += chat.work(other.prompt, minutes=other.minutes, seconds_per_call=other.seconds_per_call)
        return appends

    @property
    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_VARIABLES)}
        moved = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(self.home))
        # Packages installed with `pip install --user` are found through HOME.
        return kept | moved | {"PYTHONUSERBASE": site.getuserbase()}

    def write_the_past(self) -> None:
        for each in self._past():
            _append(each.path, each.line)

    async def replay_the_future(self) -> None:
        """Write each line that lies after `now` when its time comes."""
        for each in self.appends:
            if each.time > self.now:
                await asyncio.sleep(each.time / 1000 - time.time())
                _append(each.path, each.line)

    async def replay_the_past(self, seconds: float, steps: int) -> None:
        appends = self._past()
        for step in range(steps):
            await asyncio.sleep(seconds / steps)
            start = len(appends) * step // steps
            end = len(appends) * (step + 1) // steps
            for each in appends[start:end]:
                _append(each.path, each.line)

    def _past(self) -> list[Append]:
        return [each for each in self.appends if each.time <= self.now]


def _append(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def _turn(chat: PiFile, prompt: str, calls: int) -> None:
    chat.ask(prompt)
    chat.work(calls)


def _story(chat: PiFile) -> None:
    chat.use(SONNET, "medium")
    chat.name("Add gift cards to the checkout")
    _turn(chat, "How does the checkout take payments today?", 5)
    scout = chat.launch("scout", "map the payment code", HAIKU)
    scout.work(14)
    chat.collect(scout)
    chat.reply()

    chat.use(OPUS, "xhigh")
    _turn(chat, "Plan gift cards: partial payments, refunds and expiry", 4)
    chat.reply()

    chat.idle(12)
    chat.use(OPUS, "high")
    _turn(chat, "Build it, and have a worker do the API", 9)
    worker = chat.launch("worker", "build the redemption API", SONNET)
    worker.work(16)
    tester = worker.launch("tester", "cover refunds", HAIKU)
    tester.work(15)
    worker.collect(tester)
    worker.work(10)
    chat.collect(worker)
    chat.work(12)
    chat.reply()

    _turn(chat, "Why does the refund test fail on a split payment?", 24)
    chat.reply()

    chat.compact()
    chat.use(SONNET, "low")
    _turn(chat, "Rename voucher to gift card everywhere", 7)
    chat.reply()

    chat.use(SONNET, "medium")
    chat.ask("Get a review in the background while you write the docs")
    reviewer = chat.launch("reviewer", "check the money paths", OPUS, background=True)
    reviewer.work(13)
    reviewer.reply()
    chat.work(9)
    chat.reply()

    chat.use(SONNET, "high")
    _turn(chat, "Fix what the review found", 10)
    chat.reply()
