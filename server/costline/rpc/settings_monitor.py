"""Takes up edits to the user's settings, and tells the client what is wrong with them."""

import os

from costline.limits.caps import variable_problem
from costline.render.text import clean
from costline.rpc.connection import log
from costline.rpc.state import ServerState
from costline.settings import paths
from costline.sources.files import stamp_if_any


def _settings_stamps() -> list[object]:
    files = paths.config_file(), paths.prices_file(), paths.updated_prices_file()
    # Something that is no regular file has no stamp, and must be refused all the same.
    return [stamp_if_any(path) or os.path.lexists(path) for path in files]


class SettingsMonitor:
    """After `check`, the settings in force are those on the disk. A problem is shown once for as long as it lasts."""

    def __init__(self, state: ServerState) -> None:
        self._state = state
        self._stamps = _settings_stamps()
        self._shown: set[str] = set()

    def check(self) -> None:
        stamps = _settings_stamps()
        if stamps != self._stamps:
            self._stamps = stamps
            self._state.services.reload()
            self._shown.clear()
            for follower in self._state.subscribed_followers():
                follower.look_again()
                follower.wake()
        self.report_problems()

    def report_problems(self) -> None:
        services, connection = self._state.services, self._state.connection
        if connection.greeting is None:
            return
        problems = [*services.problems, *services.project_problems, *filter(None, [variable_problem()])]
        for problem in problems:
            if problem not in self._shown:
                log.warning("%s", clean(problem))
                connection.show(f"costline: {clean(problem)}")
        self._shown = set(problems)
