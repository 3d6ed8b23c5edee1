"""Sets up the clients in agents and editors. Each has a module here, named as on the command line."""

from importlib import import_module
from typing import Protocol, cast

from costline.agents import AGENT_NAMES
from costline.model.errors import UserError

CLIENTS = (*AGENT_NAMES, "nvim", "vscode")
OTHER_NAMES = {
    "claude-code": "claude",
    "claudecode": "claude",
    "codex-cli": "codex",
    "gemini-cli": "gemini",
    "copilot-cli": "copilot",
    "github-copilot": "copilot",
    "qwen-code": "qwen",
    "open-code": "opencode",
    "kilo-cli": "kilo",
    "kilo-code": "kilo",
    "kilocode": "kilo",
    "pi-coding-agent": "pi",
    "neovim": "nvim",
    "code": "vscode",
    "vs-code": "vscode",
}


class Installer(Protocol):
    """The lines say what changed or what the user must do. A problem the user can fix raises UserError."""

    def install(self, force: bool) -> list[str]: ...

    def uninstall(self) -> list[str]: ...

    def state(self) -> str:
        """Installed, not installed, or what is amiss, in lower case. It only looks at files, and runs no program."""


def installer(name: str) -> Installer:
    return cast(Installer, import_module(f"costline.install.{name}"))


def client_named(name: str) -> str:
    """Any other name comes back as it is, in lower case."""
    spelt = "-".join(name.lower().replace("_", " ").split())
    return OTHER_NAMES.get(spelt, spelt)


def is_found(name: str) -> bool:
    """Whether the agent or editor seems to be on this machine. Nothing is run."""
    from costline.install.agent import agent_home
    from costline.install.programs import program_on_path
    from costline.install.vscode import EDITORS

    programs = EDITORS if name == "vscode" else (name,)
    return any(map(program_on_path, programs)) or (name in AGENT_NAMES and agent_home(name).is_dir())


def _state(name: str) -> str:
    try:
        return installer(name).state()
    except (UserError, OSError) as error:
        return f"unknown: {error}"


def client_states() -> dict[str, str]:
    """Whether each client is installed, in words."""
    return {name: _state(name) for name in CLIENTS}
