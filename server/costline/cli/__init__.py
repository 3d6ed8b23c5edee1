"""The `costline` command. Each command is a module with `run(arguments) -> int`, imported only when called.

This module imports next to nothing, since a Ctrl-C that comes before `main` runs cannot be caught.
"""

import gc
import io
import os
import sys

from costline import VERSION

_INTERRUPTED = 130

COMMANDS = {
    "status": "one line: what a chat has cost so far",
    "cost": "the breakdown by subagent, model, prompt and tool",
    "trends": "context, effort, tokens, cost, tools and duration per call",
    "watch": "the live terminal view of one chat",
    "top": "what every chat is spending now, with today, this week and this month",
    "sessions": "chats, newest first",
    "report": "totals by day, project, branch, model and more",
    "why": "where a period's money went",
    "export": "one row per call and model",
    "sync": "send this machine's figures to a team's database",
    "budget": "show, set or lift a cap",
    "forget": "remove a chat, or a folder's chats, from the ledger",
    "prices": "the rates in force, or one model's history",
    "install": "set up an agent or an editor",
    "uninstall": "undo an install",
    "doctor": "what was found, skipped and unpriced",
    "demo": "replay some sample chats through a real server",
    "serve": "the JSON-RPC server, on standard input and output",
    "statusline": "an agent's status line",
    "hook": "an agent's budget hook",
}


def usage() -> str:
    commands = "\n".join(f"  {name:<11} {about}" for name, about in COMMANDS.items())
    return (
        "costline: what a coding-agent chat really costs, subagents included\n\n"
        f"usage: costline COMMAND [--help]\n\n{commands}\n\n"
        "Example:\n  costline demo"
    )


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["help"] and arguments[1:]:
        arguments = [arguments[1], "--help"]
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help", "--version"):
        print(f"costline {VERSION}" if name == "--version" else usage())
        return 0
    if name not in COMMANDS:
        from costline.cli.help import unknown_command

        print(unknown_command(name, COMMANDS), file=sys.stderr)
        return 2
    _import_msgspec()
    try:
        status: int = __import__(f"costline.cli.{name}", fromlist=["run"]).run(arguments[1:])
    except SystemExit as ending:  # It is how argparse ends after help, or after a wrong argument.
        status = ending.code if isinstance(ending.code, int) else 0
    if status == 0 and ("--help" in arguments or "-h" in arguments):
        from costline.cli.help import examples

        print(examples(name))
    return status


def _open_closed_streams() -> None:
    """The next file to be opened would otherwise take a closed stream's number, and be written to as that stream."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # The streams are taken in order, and a new file gets the lowest free number.
            stream = open(os.devnull, mode)  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def _end_on_swallowed_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """A Ctrl-C that lands in a finaliser, as it can during an import, would be printed and then ignored."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(unraisable)


def _import_msgspec() -> None:
    """Import msgspec with typing_extensions hidden from it.

    msgspec imports that module if it is installed, though on Python 3.11 and later it needs nothing from it. Loading it
    would add a tenth to a status line's time.
    """
    if "typing_extensions" in sys.modules:
        return
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]


def _run() -> int:
    try:
        sys.unraisablehook = _end_on_swallowed_interrupt
        # One-shot commands make no cycles worth collecting; the long-running ones turn the collector back on.
        gc.disable()
        _open_closed_streams()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except Exception as error:
        from costline.cli.failures import report_failure

        return report_failure(error)
    return status


def main() -> None:
    try:
        status = _run()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    try:
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        # Taking the interpreter apart would add a tenth to a status line's time.
        os._exit(status)
