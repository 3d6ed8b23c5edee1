"""Whose calls this machine's are."""

from msgspec import Struct

from costline.render.text import clean
from costline.settings.config import TeamSettings


class Origin(Struct, frozen=True):
    person: str
    machine: str


def host_name() -> str:
    """Without its domain, which changes as a laptop moves between networks."""
    import platform

    return platform.node().partition(".")[0] or "unknown"


def _login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A container can run as a user that has no name.
        return "unknown"


def origin_of(team: TeamSettings) -> Origin:
    person, machine = (team.person or "").strip(), (team.machine or "").strip()
    return Origin(person=clean(person or _login_name()), machine=clean(machine or host_name()))
