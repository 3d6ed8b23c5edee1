"""Looks at chats through the engine in the test's own process, which is much quicker than starting one."""

import json

from msgspec import to_builtins

from costline.engine.chat import Chat
from costline.engine.core import Engine
from costline.engine.focus import Focus
from costline.engine.work import finish
from costline.views import listings
from costline.views.requests import ReportParams, ScopeParams
from costline.views.status import status
from costline.views.view import View


class Onlooker:
    """Follows one chat, as a server would. It uses the HOME of the moment."""

    def __init__(self, path, detailed=True, subagent=None):
        self.engine = Engine(patience=0.05)
        self.chat = Chat(self.engine, str(path))
        self.chat.detailed = detailed
        self.view = View(Focus(self.engine, self.chat, subagent=subagent))

    def refresh(self, changed=None, save=True):
        finish(self.chat.refresh(changed))
        finish(self.view.focus.prepare())
        self.view.invalidate()
        if save:
            finish(self.chat.save())
        return self

    def status(self):
        return to_builtins(status(self.view.focus))

    def everything(self):
        """The result of costline/cost, with the trend as `calls`."""
        return to_builtins(self.view.cost()) | {"calls": to_builtins(self.view.series().calls)}


def look(path, subagent=None):
    onlooker = Onlooker(path, subagent=subagent).refresh()
    found = onlooker.everything()
    onlooker.engine.ledger.close()
    return found


def glance(path):
    """The status, from the sums alone."""
    onlooker = Onlooker(path, detailed=False).refresh()
    found = onlooker.status()
    onlooker.engine.ledger.close()
    return found


def _listing(view, params):
    engine = Engine()
    found = to_builtins(finish(view(engine, params)))
    engine.ledger.close()
    return found


def report(by="daily", **scope):
    return _listing(listings.report, ReportParams(by=by, **scope))


def sessions(**scope):
    return _listing(listings.sessions, ScopeParams(**scope))["sessions"]


def entries(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def rewrite(path, change):
    """Replace each entry by what `change` returns for it; None keeps the entry, changed in place or not."""
    path.write_text("".join(json.dumps(change(entry) or entry) + "\n" for entry in entries(path)))


def write_settings(home, text, name="config.toml"):
    path = home / ".config/costline" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path
