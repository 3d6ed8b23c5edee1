"""The examples that end each command's help, and what is said of a mistyped command."""

from collections.abc import Collection
from difflib import get_close_matches

from costline.render.text import clean

# For each command, the arguments of some ways to run it, and what each does.
EXAMPLES: dict[str, dict[str, str]] = {
    "status": {
        "": "the chat last prompted in this folder",
        "--segments inclusive,burn,cache --width 40 --tmux": "for tmux",
    },
    "cost": {"": "the chat last prompted in this folder", "~/shop --html > cost.html": "as a page with charts"},
    "trends": {"": "the chat last prompted in this folder", "~/shop --json": "every call, for a program"},
    "watch": {"": "follow whichever chat is prompted here", "~/shop": "the same for another folder"},
    "top": {"": "live; Enter opens a chat", "--json": "once, for a program"},
    "sessions": {"30d --sort cost --limit 10": "the most expensive", "--since 2026-12-01 --csv": "for a spreadsheet"},
    "report": {
        "monthly": "a row for each month",
        "7d --by branch,model --project .": "this repository",
    },
    "why": {"tuesday": "where that day's money went", "week --as-model sonnet-4-6": "the same tokens at other rates"},
    "export": {"--since 2026-12-01 --csv > calls.csv": "for a spreadsheet"},
    "sync": {"": "send what has changed", "--dry-run": "see what would leave this machine"},
    "budget": {
        "2.50": "cap this folder's chat",
        "--day 20": "cap each day, across agents",
        "off": "lift the chat's cap",
    },
    "forget": {"~/secret-project": "its chats, after asking"},
    "prices": {"": "every model's rates", "opus-4-6": "one model's history"},
    "install": {"claude nvim": "set up both"},
    "uninstall": {"claude": "remove the plugin and its status line"},
    "doctor": {"": "start here when a figure is missing"},
    "demo": {"": "try costline without any agent"},
    "serve": {"--clientProcessId 4242": "exit when that process does"},
    "statusline": {"< input.json": "the JSON that Claude Code sends"},
    "hook": {"claude < input.json": "the JSON that the agent sends"},
}


def examples(command: str) -> str:
    lines = {f"costline {command} {arguments}".strip(): about for arguments, about in EXAMPLES[command].items()}
    width = max(map(len, lines))
    heading = "Examples:" if len(lines) > 1 else "Example:"
    return "\n".join(["", heading, *(f"  {line:<{width}}  # {about}" for line, about in lines.items())])


def unknown_command(typed: str, commands: Collection[str]) -> str:
    word = typed.lower().lstrip("-")
    likely = get_close_matches(word, commands, n=1) or [name for name in commands if word and name.startswith(word)]
    suggestion = f" Did you mean `costline {likely[0]}`?" if likely else ""
    return f"costline: there is no command {clean(typed)[:80]!r}.{suggestion} `costline --help` lists them all."
