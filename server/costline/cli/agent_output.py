"""Tells the user why an agent has stopped, where the agent shows nothing that its hook says.

Agents detach their hooks from the terminal, so it is reached through the agent's own process. Windows gives no way to.
"""

import os
import sys
import textwrap
from contextlib import suppress

import psutil

from costline.agents.hook import HookInput
from costline.queries.context import SessionContext

_SHELLS = ("sh", "bash", "dash", "zsh", "fish")
_SAVE_CURSOR, _RESTORE_CURSOR = "\x1b7", "\x1b8"
_REVERSE, _PLAIN, _ERASE_LINE = "\x1b[0;7m", "\x1b[0m", "\x1b[2K"


def tell_scripted_run(context: SessionContext, given: HookInput, text: str, topic: str = "reached") -> None:
    """If the agent runs with no screen, put the text on its standard error, once however many workers say it."""
    if sys.platform == "win32":
        return
    with suppress(psutil.Error, OSError):
        agent = _agent_process(given)
        if agent is None or not given.is_scripted(agent.cmdline()):
            return
        chat = context.chat_names[0] if context.chat_names else ""
        occasion = f"told {topic} {agent.pid} {agent.create_time()} {context.caps}"
        if context.services.shared_state.claim(chat, occasion):
            # Only Linux lets a process open another's standard error. Elsewhere the terminal has to do.
            path = f"/proc/{agent.pid}/fd/2" if sys.platform == "linux" else _terminal_of(agent)
            if path:
                _write(path, f"{text}\n")


class Banner:
    """Lines at the top of the agent's screen, for a subagent that waits while the chat shows nothing of it."""

    def __init__(self, given: HookInput) -> None:
        self._screens = _processes_with_a_screen(given) if given.agent_id and sys.platform != "win32" else []
        self._rows_used = 0

    def show(self, text: str) -> None:
        """Call it again now and then, since the agent can draw over it."""
        for process in self._screens:
            with suppress(psutil.Error, OSError):
                if terminal := _terminal_in_use(process):
                    width = _width(terminal)
                    lines = textwrap.wrap(text, width, break_on_hyphens=False)
                    self._rows_used = max(self._rows_used, len(lines))
                    _paint(terminal, [f"{_REVERSE}{line.ljust(width)}" for line in lines])

    def close(self) -> None:
        for process in self._screens:
            with suppress(psutil.Error, OSError):
                if terminal := _terminal_in_use(process):
                    _paint(terminal, [f"{_PLAIN}{_ERASE_LINE}"] * self._rows_used)


def _agent_process(given: HookInput) -> psutil.Process | None:
    """The process that started this hook, if it is the agent's program."""
    process = psutil.Process().parent()
    if process and process.name() in _SHELLS:
        process = process.parent()
    return process if process and _is_the_program(process, given) else None


def _is_the_program(process: psutil.Process, given: HookInput) -> bool:
    program = next(iter(process.cmdline()), "")
    return os.path.basename(program).removesuffix(".exe") == given.silent_program()


def _processes_with_a_screen(given: HookInput) -> list[psutil.Process]:
    try:
        agent = _agent_process(given)
        if agent is None or given.is_scripted(agent.cmdline()):
            return []
        if _terminal_of(agent):
            return [agent]
    except psutil.Error:
        return []
    # The hook was started by a background server. The chat's screen belongs to a process in the chat's folder.
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_interactive = _is_the_program(process, given) and not given.is_scripted(process.cmdline())
            if is_interactive and _terminal_of(process) and process.cwd() == os.path.realpath(given.folder() or ""):
                found.append(process)
    return found


def _terminal_in_use(process: psutil.Process) -> str | None:
    """None once the process has ended or is suspended, since its terminal then shows something else."""
    is_in_use = process.is_running() and process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return _terminal_of(process) if is_in_use else None


def _terminal_of(process: psutil.Process) -> str | None:
    if sys.platform == "win32":
        return None
    return process.terminal()


def _open(path: str) -> int:
    if sys.platform == "win32":
        raise OSError("another process's terminal cannot be opened")
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK)


def _width(terminal: str) -> int:
    descriptor = _open(terminal)
    try:
        return max(os.get_terminal_size(descriptor).columns, 20)
    finally:
        os.close(descriptor)


def _paint(terminal: str, rows: list[str]) -> None:
    placed = "".join(f"\x1b[{number};1H{row}" for number, row in enumerate(rows, start=1))
    _write(terminal, f"{_SAVE_CURSOR}{placed}{_PLAIN}{_RESTORE_CURSOR}")


def _write(path: str, text: str) -> None:
    descriptor = _open(path)
    try:
        os.write(descriptor, text.encode(errors="replace"))
    finally:
        os.close(descriptor)
