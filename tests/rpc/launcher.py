"""Runs costline with faults or probes put in: `launcher.py silent,trace serve`."""

import errno
import os
import sys
import time
from contextlib import closing
from pathlib import Path

from watchdog.observers import Observer
from watchdog.observers.api import EventEmitter

from costline import cli
from costline.queries import activity
from costline.rpc import change_monitor, chat_follower, idle_work, jobs, methods, subscriptions, target_follower


def exhausted():
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    Observer.schedule = refuse


def silent():
    """Watches begin and never report, as on a network mount."""
    EventEmitter.queue_event = lambda *_: None


def quick_rescan():
    change_monitor._RESCAN = change_monitor._Pace(shortest_interval=0.5, share_of_a_core=1.0)


def no_rescan():
    change_monitor._RESCAN = change_monitor._Pace(shortest_interval=1000, share_of_a_core=1.0)


def no_polling():
    """Only a change event can show a change."""
    change_monitor.ChangeMonitor._poll = change_monitor.ChangeMonitor._look_at_ledger = lambda *_: None


def hold():
    """A large load gets no further than its first block while ~/hold exists. It says so by making ~/held."""
    run = jobs.run

    def held(work):
        with closing(work):
            while True:
                try:
                    progress = next(work)
                except StopIteration as done:
                    return done.value
                yield progress
                while progress and progress[1] > 8 << 20 and (Path.home() / "hold").exists():
                    (Path.home() / "held").touch()
                    time.sleep(0.002)
                    yield None

    chat_follower.run = target_follower.run = lambda work: run(held(work))


def eager():
    """Jobs give way at every pause, as they would in a large chat."""
    jobs._SLICE = -1


def idle_at_once():
    idle_work._FIRST_LOOK = 0


def brief_work():
    activity._WORKING_FOR = activity._WORKING_MID_TURN_FOR = 3000


def two_processors():
    os.sched_getaffinity, os.cpu_count = lambda _: {0, 1}, lambda: 2


def few_subscriptions():
    subscriptions.MOST_SUBSCRIPTIONS = 3


def faulty_prices():
    methods.prices_view = lambda *_: print("a stray print") or 1 / 0


def trace():
    """Says on standard error when a chat is opened, updated and closed."""
    for name, word in (("__init__", "opened"), ("_catch_up", "updated"), ("close", "closed")):

        def traced(*arguments, method=getattr(chat_follower.ChatFollower, name), word=word):  # noqa: B008
            print(f"[{word}]", file=sys.stderr, flush=True)
            return method(*arguments)

        setattr(chat_follower.ChatFollower, name, traced)


if __name__ == "__main__":
    for fault in sys.argv.pop(1).split(","):
        globals()[fault]()
    cli.main()
