"""Looks at chats in the test's own process, which is much quicker than starting one."""

import json

from msgspec import to_builtins

from costline.chats.chat import Chat
from costline.protocol.report import ReportParams
from costline.protocol.requests import SessionsParams
from costline.queries import listings
from costline.queries.context import SessionContext
from costline.queries.detail import SessionDetail
from costline.queries.report import report as report_query
from costline.queries.status import status
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from costline.sources.source import ChangeEvent


class Onlooker:
    """Follows one chat, as a server would. It uses the HOME of the moment."""

    def __init__(self, path, detailed=True, subagent=None, is_brief=False):
        self.services = Services(patience=0.05, is_brief=is_brief)
        self.chat = Chat(self.services, str(path))
        if detailed:
            self.chat.want_detail()
        self.view = SessionDetail(SessionContext(self.services, self.chat, subagent=subagent))

    def refresh(self, changed=None, save=True):
        """With `changed`, it hears of those files alone."""
        if changed is None:
            self.chat.look_again()
        for path in changed or ():
            self.chat.notice(ChangeEvent(str(path), is_folder=False))
        finish(self.view.context.update())
        if save:
            finish(self.view.context.save())
        return self

    def status(self):
        return to_builtins(status(self.view.context))

    def everything(self):
        """The result of costline/cost, with the trend as `calls`."""
        return to_builtins(self.view.cost()) | {"calls": to_builtins(self.view.series().calls)}


def look(path, subagent=None):
    onlooker = Onlooker(path, subagent=subagent).refresh()
    found = onlooker.everything()
    onlooker.services.close()
    return found


def glance(path):
    """The status, from the sums alone."""
    onlooker = Onlooker(path, detailed=False).refresh()
    found = onlooker.status()
    onlooker.services.close()
    return found


def _listing(view, params):
    services = Services()
    found = to_builtins(finish(view(services, params)))
    services.close()
    return found


def report(by="daily", **scope):
    return _listing(report_query, ReportParams(by=by, **scope))


def sessions(**scope):
    return _listing(listings.sessions, SessionsParams(**scope))["sessions"]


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
