"""The settings of an agent's client."""

import os
from contextlib import suppress

from msgspec import ValidationError, convert, to_builtins

from costline.agents.client_settings import read_json_object
from costline.protocol.requests import ClientSettings, PiSettings
from costline.runtime.services import Services
from costline.settings.config import PiChoices

_PI_TRENDS_FILE = "pi-trends.json"  # That extension's settings have the same keys as ours.


def client_settings(services: Services, cwd: str | None) -> ClientSettings:
    """Key by key, a project's choice holds over the user's, and costline's own files over those of pi-trends."""
    choices = _pi_trends_choices(services.agent("pi").default_homes()[0])
    if cwd:
        choices |= _pi_trends_choices(os.path.join(cwd, ".pi"))
    choices |= to_builtins(services.project_settings(cwd).settings.pi)
    return ClientSettings(convert(choices, PiSettings))


def _pi_trends_choices(folder: str) -> dict[str, object]:
    """The file is another program's, so a key or a value that we do not know is passed over."""
    choices: dict[str, object] = {}
    for key, value in read_json_object(os.path.join(folder, _PI_TRENDS_FILE)).items():
        with suppress(ValidationError):
            choices |= to_builtins(convert({key: value}, PiChoices))
    return choices
