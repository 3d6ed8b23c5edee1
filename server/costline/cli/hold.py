"""Holds an agent before its next request, by keeping its hook from answering."""

import gc
import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import msgspec

from costline.agents.hook import HookInput
from costline.cli.agent_output import Banner, tell_scripted_run
from costline.limits.caps import caps
from costline.queries.context import SessionContext
from costline.queries.gate import gate
from costline.settings import paths
from costline.sources.files import stamp_if_any

_LOOK_EVERY = 0.5  # Seconds.
_LONGEST_WAIT = 300  # Seconds. Spend can fall too, as when a chat is forgotten, and no small file shows that.
_PAUSED = "Paused, with nothing lost, until then."


def hold(context: SessionContext, given: HookInput, check_again: Callable[[], SessionContext]) -> SessionContext:
    """Returns the latest context once no cap is reached, or once the agent has stopped waiting for the hook."""
    gc.enable()  # Commands run without it, and this one can last for days.
    with closing(Banner(given)) as banner:
        shown = None
        while reason := gate(context, notices=False).reason:
            tell_scripted_run(context, given, f"{reason} {_PAUSED}")
            if reason != shown and (line := given.while_holding(f"{reason} {_PAUSED}")):
                print(msgspec.json.encode(line).decode(), flush=True)
                shown = reason
            if not _wait_for_news(context, meanwhile=partial(banner.show, f"{reason} {_PAUSED}")):
                break
            context = check_again()
    return context


def _wait_for_news(context: SessionContext, meanwhile: Callable[[], None]) -> bool:
    """Sleep until a cap may no longer be reached. False if the agent has stopped waiting."""
    before, began = _what_caps_depend_on(context), time.monotonic()
    is_outdated = caps(context.services, context.chat_names, context.cwd) != context.caps
    while not is_outdated:
        meanwhile()
        if not _sleep_while_heard(_LOOK_EVERY):
            return False
        is_outdated = _what_caps_depend_on(context) != before or time.monotonic() - began > _LONGEST_WAIT
    return True


def _what_caps_depend_on(context: SessionContext) -> object:
    settings = [stamp_if_any(path) for path in (paths.config_file(), paths.prices_file())]
    return caps(context.services, context.chat_names, context.cwd), settings, time.strftime("%Y-%m-%d")


def _sleep_while_heard(seconds: float) -> bool:
    """False once nobody reads standard output. That shows that the agent is gone even with a shell in between."""
    if sys.platform == "win32":
        time.sleep(seconds)
        try:
            os.write(sys.stdout.fileno(), b" ")  # Only a write finds a closed pipe, and JSON may begin with spaces.
        except OSError:
            return False
        return True
    output = select.poll()
    output.register(sys.stdout.fileno(), select.POLLERR | select.POLLHUP)
    return not output.poll(seconds * 1000)
