"""What the agents' installers share."""

import json
import os
import re
import shlex
from pathlib import Path

from costline.agents import agent_class
from costline.install.files import files_in, server_command
from costline.model.agent_name import AgentName
from costline.model.errors import UserError


def agent_home(name: AgentName) -> Path:
    return Path(agent_class(name)([]).default_homes()[0]).absolute()


def json_bytes(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"


def shell_line(*arguments: str) -> str:
    program, *words = *server_command(), *arguments
    return " ".join([windows_program(program), *words]) if os.name == "nt" else shlex.join([program, *words])


def windows_program(path: str) -> str:
    """An absolute path, written so that PowerShell, cmd and Git Bash all start it.

    PowerShell takes a line that begins with a quote for a string, so only the names that need quotes get them.
    """
    names = []
    for name in re.split(r"[\\/]", path):
        if re.fullmatch(r"[\w.:~+-]*", name):
            names.append(name)
        else:
            is_expanded_in_double_quotes = "$" in name or "`" in name
            names.append(f"'{name}'" if is_expanded_in_double_quotes else f'"{name}"')
    return "/".join(names)


def runs_costline(entry: object, *arguments: str) -> bool:
    """Whether a settings entry is this command of any copy of costline, with nothing of the user's around it."""
    command = entry.get("command") if isinstance(entry, dict) else None
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return False
    if words[1:] == ["-P", "-m", "costline", *arguments]:
        return True
    return words[1:] == list(arguments) and re.fullmatch(r"(.*/)?costline(\.exe)?", words[0]) is not None


def own_folder(folder: Path, marker: str) -> Path:
    """Raises UserError if somebody else's files go by costline's name."""
    if files_in(folder) and not (folder / marker).is_file():
        raise UserError(f"{folder} holds files that costline did not put there; move them and try again")
    return folder


def why_no_cap_holds(name: AgentName) -> str | None:
    """In the current folder, for a client that is installed."""
    agent, cwd = agent_class(name)([]), os.getcwd()
    return agent.why_caps_fail(cwd) or agent.why_caps_fail_on_a_closer_look(cwd)


def warnings_about_caps(name: AgentName) -> list[str]:
    cause = why_no_cap_holds(name)
    return [f"No cap holds while {cause}."] if cause else []


def state_with_caps(name: AgentName, state_of_files: str) -> str:
    cause = why_no_cap_holds(name) if state_of_files.startswith("installed") else None
    return f"{state_of_files}, but no cap holds: {cause}" if cause else state_of_files
