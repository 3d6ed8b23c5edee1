"""Sets up the clients in agents and editors. Each has a module here, named as on the command line."""

from importlib import import_module
from typing import Protocol, cast

from costline.agents import AGENT_NAMES
from costline.model.errors import UserError

CLIENTS = (*AGENT_NAMES, "nvim", "vscode")


class Installer(Protocol):
    """The lines say what changed or what the user must do. A problem the user can fix raises UserError."""

    def install(self, force: bool) -> list[str]: ...

    def uninstall(self) -> list[str]: ...

    def state(self) -> str:
        """Installed, not installed, or what is amiss, in lower case. It only looks at files, and runs no program."""


def installer(name: str) -> Installer:
    return cast(Installer, import_module(f"costline.install.{name}"))


def _state(name: str) -> str:
    try:
        return installer(name).state()
    except (UserError, OSError) as error:
        return f"unknown: {error}"


def client_states() -> dict[str, str]:
    """Whether each client is installed, in words."""
    return {name: _state(name) for name in CLIENTS}
