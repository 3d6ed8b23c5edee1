"""A program in a terminal of its own, under tmux."""

import contextlib
import subprocess
import time
import uuid
from pathlib import Path

import psutil

from tests.support.sidecar import PATIENCE


def wait_for(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting\n{describe()}"
        time.sleep(0.05)
    return result


class Terminal:
    def __init__(self, command, cwd, env, size=(120, 50)):
        self._tmux, self._env = ["tmux", "-u", "-f", "/dev/null", "-L", f"costline-{uuid.uuid4().hex[:8]}"], env
        self._is_closed = False
        window = ["-x", str(size[0]), "-y", str(size[1]), "-c", str(cwd)]
        self._run("new-session", "-d", *window, "env", *command, ";", "set", "-g", "remain-on-exit", "on")

    def _run(self, *arguments):
        done = subprocess.run([*self._tmux, *arguments], env=self._env, capture_output=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def screen(self, *options):
        return self._run("capture-pane", "-p", *options)

    def words(self):
        """The screen as one line, so that it does not matter where a sentence wraps."""
        return " ".join(self.screen().split())

    def expect(self, *texts):
        wait_for(lambda: all(map(self.words().__contains__, texts)), lambda: f"for {texts} in\n{self.screen()}")

    def expect_gone(self, text):
        wait_for(lambda: text not in self.words(), lambda: f"for {text!r} to leave\n{self.screen()}")

    def press(self, *keys):
        self._run("send-keys", *keys)

    def enter(self, text, pause=0):
        """Paste a line, see it arrive, and send it. An Enter among fast keys would count as pasted too."""
        before = self.words().count(text)
        self._run("set-buffer", "--", text, ";", "paste-buffer", "-p")
        wait_for(lambda: self.words().count(text) > before, lambda: f"for {text!r} in\n{self.screen()}")
        time.sleep(pause)
        self.press("Enter")

    def resize(self, columns, rows):
        self._run("resize-window", "-x", str(columns), "-y", str(rows))

    def processes(self):
        """The program and all that it has started."""
        with contextlib.suppress(psutil.NoSuchProcess):
            program = psutil.Process(int(self._run("display-message", "-p", "#{pane_pid}")))
            return [program, *program.children(recursive=True)]
        return []

    def close(self):
        if self._is_closed:
            return
        self._is_closed = True
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        socket = self._run("display-message", "-p", "#{socket_path}").strip()
        self._run("kill-server")
        Path(socket).unlink(missing_ok=True)
