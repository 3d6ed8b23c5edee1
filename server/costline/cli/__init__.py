"""The `costline` command. Each command is a module with `run(arguments) -> int`, imported only when called."""

import gc
import io
import os
import sys
from contextlib import suppress

from costline import VERSION
from costline.model.errors import UserError

COMMANDS = {
    "status": "one line: what a chat has cost so far",
    "cost": "the breakdown by subagent, model, prompt and tool",
    "trends": "context, effort, tokens, cost, tools and duration per call",
    "watch": "the live terminal view",
    "sessions": "chats, newest first",
    "report": "totals by day, week, month, project, branch, model or agent",
    "export": "one row per call and model",
    "budget": "show, set or lift a cap",
    "forget": "remove a chat, or a folder's chats, from the ledger",
    "prices": "the rates in force, or one model's history",
    "install": "set up an agent or an editor",
    "uninstall": "undo an install",
    "doctor": "what was found, skipped and unpriced",
    "demo": "replay a sample chat through a real server",
    "serve": "the JSON-RPC server, on standard input and output",
    "statusline": "Claude Code's status line",
    "hook": "an agent's budget hook",
}


def usage() -> str:
    commands = "\n".join(f"  {name:<11} {about}" for name, about in COMMANDS.items())
    return (
        "costline: what a coding-agent chat really costs, subagents included\n\n"
        f"usage: costline COMMAND [--help]\n\n{commands}"
    )


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["help"] and arguments[1:]:
        arguments = [arguments[1], "--help"]
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help", "--version"):
        print(f"costline {VERSION}" if name == "--version" else usage())
        return 0
    if name not in COMMANDS:
        print(f"costline: there is no command {name!r}\n\n{usage()}", file=sys.stderr)
        return 2
    try:
        status: int = __import__(f"costline.cli.{name}", fromlist=["run"]).run(arguments[1:])
        sys.stdout.flush()
    except UserError as error:
        from costline.render.text import clean

        print("costline:", "\n".join(map(clean, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def main() -> None:
    # One-shot commands make no cycles worth collecting; the long-running ones turn the collector back on.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    status = dispatch(sys.argv[1:])
    # Taking the interpreter apart would add a tenth to a status line's time.
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
