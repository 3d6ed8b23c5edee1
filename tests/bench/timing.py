"""Times and weighs whole processes."""

import contextlib
import json
import re
import statistics
import subprocess
import sysconfig
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.sidecar import environment

COSTLINE = Path(sysconfig.get_path("scripts"), "costline")
PATIENCE = 300  # Seconds. It only bounds a hang.


@dataclass
class Command:
    """Calling it runs it once, and returns the seconds from spawn to exit. `before` and `check` are not timed."""

    home: Path
    arguments: list
    check: Callable[[str], object] | None = None
    stdin: dict | None = None
    before: Callable[[], object] | None = None
    env: dict | None = None

    def spawn(self):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(self.arguments, cwd=self.home, env=environment(self.home, self.env), **pipes)

    def __call__(self, on_spawn=None):
        if self.before:
            self.before()
        stdin = json.dumps(self.stdin).encode() if self.stdin else b""
        # With a timeout of its own, subprocess would poll for the exit and so add to the time.
        watchdog = threading.Timer(PATIENCE, lambda: process.kill())
        watchdog.start()
        try:
            began = time.perf_counter()
            process = self.spawn()
            if on_spawn:
                on_spawn(process)
            output, errors = process.communicate(stdin)
            seconds = time.perf_counter() - began
        finally:
            watchdog.cancel()
        complained = errors and self.arguments[0] == COSTLINE
        assert not (process.returncode or complained), f"{self.arguments} gave {process.returncode}: {errors.decode()}"
        if self.check:
            self.check(output.decode())
        return seconds

    def peak_memory(self):
        """The sum of the resident peaks of the process and its helpers, in a run that is not timed."""
        peaks, samplers = {}, []

        def sample(process):
            while process.returncode is None:
                with contextlib.suppress(psutil.Error, OSError):
                    for each in (process, *psutil.Process(process.pid).children(recursive=True)):
                        peaks[each.pid] = peak_resident(each.pid) or peaks.get(each.pid, 0)
                time.sleep(0.001)

        def watch(process):
            samplers.append(threading.Thread(target=sample, args=(process,)))
            samplers[0].start()

        self(watch)
        samplers[0].join()
        return sum(peaks.values())


def costline(home, *arguments, **options):
    return Command(home, [COSTLINE, *arguments], **options)


def peak_resident(pid):
    """Bytes, or 0 once it has exited. getrusage would also count the process that spawned it."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def medians(rounds, *contenders):
    """Each contender returns its own seconds. They take turns, after one round of warming up."""
    laps = [[contender() for contender in contenders] for _ in range(rounds + 1)]
    return [statistics.median(times) for times in zip(*laps[1:], strict=True)]


def percentile(times, percent):
    return statistics.quantiles(times, n=100, method="inclusive")[percent - 1]
