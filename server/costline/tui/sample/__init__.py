"""A made-up Pi chat that shows every feature, in a home folder of its own."""

import asyncio
import os
import site
import time
from pathlib import Path
from random import Random

from msgspec import json

from costline.protocol.chat import Target
from costline.tui.sample.pi_file import HAIKU, OPUS, RATES, SONNET, Append, PiFile

_CONTEXT_WINDOW = 200_000
_CHAT_BUDGET_USD = 10
_BEGAN_AGO_MS = 55 * 60_000
# The sample's server gets only the variables that start like these, which Python needs in order to run. Any other
# could lead it to the user's own chats, settings or ledger.
_KEPT_VARIABLES = ("PATH", "PYTHON", "LANG", "LC_", "TZ", "LD_", "DYLD_", "SYSTEMROOT", "WINDIR")


class Sample:
    """The sample's lines in order of time. They are written only when asked, and only inside `home`."""

    def __init__(self, home: Path) -> None:
        self.home = home
        agent = home / ".pi" / "agent"
        self.file = agent / "sessions" / "--shop--" / "sample.jsonl"
        self.target = Target(file=str(self.file))
        self.appends: list[Append] = []
        began = int(time.time() * 1000) - _BEGAN_AGO_MS
        _story(PiFile(self.file, cwd=home / "shop", time=began, appends=self.appends, random=Random(7)))
        self.appends.sort(key=lambda each: each.time)
        models = [{"id": model, "contextWindow": _CONTEXT_WINDOW} for model in RATES]
        _append(agent / "models.json", json.encode({"providers": {"anthropic": {"models": models}}}))
        _append(home / ".config" / "costline" / "config.toml", f"[budget]\nchat = {_CHAT_BUDGET_USD}\n".encode())

    @property
    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_VARIABLES)}
        moved = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(self.home))
        # Packages installed with `pip install --user` are found through HOME.
        return kept | moved | {"PYTHONUSERBASE": site.getuserbase()}

    def write(self, appends: list[Append]) -> None:
        for each in appends:
            _append(each.path, each.line)

    async def replay(self, appends: list[Append], seconds: float, steps: int) -> None:
        for step in range(steps):
            await asyncio.sleep(seconds / steps)
            start = len(appends) * step // steps
            end = len(appends) * (step + 1) // steps
            self.write(appends[start:end])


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
