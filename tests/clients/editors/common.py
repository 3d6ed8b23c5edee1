"""What the editor tests share."""

import shutil
import subprocess
import sysconfig
import time

import psutil

from tests.support.homes import Usage
from tests.support.sidecar import PATIENCE, environment

SCRIPTS = sysconfig.get_path("scripts")  # Where the costline program is.

# At $15 for a million output tokens.
CENTS_30, CENTS_45, CENTS_75 = Usage(output=20_000), Usage(output=30_000), Usage(output=50_000)


def just_now():
    """A start for a chat whose calls must be today's. Each of its lines moves its clock on by some seconds."""
    now = time.time()
    midnight = now - now % 86_400  # The tests' time zone is UTC.
    return max(now - 50, midnight)


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH; .ci/editors installs it"
    return path


def until(look, what):
    """The first truthy result of `look`. `what` describes it, and is called on failure if it is a function."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.03)
    return found


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def plant(folder):
    """Fill a project with what a careless look-up would run. Returns the file that any of it would create."""
    mark = folder / "planted-code-ran"
    for name in ("costline", "bin/costline"):
        script(folder / name, f"touch '{mark}'")
    (folder / "msgspec.py").write_text(f"open({str(mark)!r}, 'w')")
    return mark


def processes(home):
    """The living processes that were started with this home folder."""
    every = psutil.process_iter(["environ", "cmdline", "status"])
    return [
        each
        for each in every
        if (each.info["environ"] or {}).get("HOME") == str(home) and each.info["status"] != psutil.STATUS_ZOMBIE
    ]


def servers(home):
    return [each for each in processes(home) if (each.info["cmdline"] or [])[-1:] == ["serve"]]


class Terminal:
    """A tmux server of its own, with one window."""

    def __init__(self, home, socket):
        self.home, self.socket, self.env = home, socket, environment(home, {"SHELL": "/bin/sh"})

    def tmux(self, *arguments, check=True):
        command = [program("tmux"), "-u", "-f", "/dev/null", "-S", self.socket, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, timeout=PATIENCE, check=check
        ).stdout

    def start(self, folder, *command, size=(140, 44)):
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, *command)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.press("-l", line)
        self.press("Enter")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, text):
        until(lambda: text in self.screen(), lambda: f"{text!r} in\n{self.screen()}")

    def expect_no(self, text):
        until(lambda: text not in self.screen(), lambda: f"{text!r} to leave\n{self.screen()}")
