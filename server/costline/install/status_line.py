"""The status line in an agent's settings. A line of the user's own is kept, or saved so that it can be put back."""

from typing import Any

from costline.install.agent import agent_home, runs_costline, shell_line
from costline.install.files import out_of_date
from costline.install.settings_file import SettingsFile
from costline.model.agent_name import AgentName

_KEY = "statusLine"
_REFRESH = 3  # Seconds. Without a timer the line stands still while only subagents work.


class StatusLineSetting:
    def __init__(
        self,
        agent: AgentName,
        arguments: tuple[str, ...],
        section: str | None = None,
        options: dict[str, object] | None = None,
        allows_comments: bool = False,
    ) -> None:
        """`section` is the key of the object that holds it, if that is not the whole file.

        Raises UserError if the settings cannot be understood.
        """
        self.settings = SettingsFile(agent_home(agent) / "settings.json", allows_comments)
        self._agent, self._arguments, self._section, self._options = agent, arguments, section, options or {}
        self._holder: dict[str, Any] = self.settings.data.get(section, {}) if section else self.settings.data
        if not isinstance(self._holder, dict):
            raise self.settings.refusal(f"its {section} is not an object")

    def install(self, force: bool) -> list[str]:
        line, command, said = self._holder.get(_KEY), shell_line(*self._arguments), []
        if line and not self._is_ours():
            if not force:
                return [
                    f"Kept your own status line in {self.settings.path}.",
                    f"Replace it with `costline install {self._agent} --force`,"
                    f" or have it pass its input to `{command}`.",
                ]
            said, line = [self._set_aside(line)], None
        defaults = {"type": "command", "command": command, "refreshInterval": _REFRESH, **self._options}
        self._holder[_KEY] = defaults | (line or {}) | {"command": command}
        return [*said, f"Set the status line in {self.settings.path}"] if self._save() else []

    def uninstall(self) -> list[str]:
        replaced, changes = self._replaced(), []
        if self._is_ours():
            if earlier := replaced.data.get(_KEY):
                self._holder[_KEY] = earlier
            else:
                del self._holder[_KEY]
            self._save()
            replaced.data.pop(_KEY, None)
            replaced.save()
            changes.append(f"{'Restored your' if earlier else 'Removed the'} status line in {self.settings.path}")
        if replaced.data:
            changes.append(f"A status line that --force once replaced is still in {replaced.path}")
        return changes

    def state(self, state_of_hooks: str) -> str:
        """Of the whole client."""
        if not self._is_ours():
            return "installed, without its status line" if state_of_hooks == "installed" else state_of_hooks
        is_current = state_of_hooks == "installed" and self._holder[_KEY]["command"] == shell_line(*self._arguments)
        return state_of_hooks if is_current else out_of_date(self._agent)

    def _is_ours(self) -> bool:
        return runs_costline(self._holder.get(_KEY), *self._arguments)

    def _replaced(self) -> SettingsFile:
        return SettingsFile(agent_home(self._agent) / "costline-replaced.json")

    def _set_aside(self, line: object) -> str:
        replaced = self._replaced()
        if replaced.data.get(_KEY, line) != line:
            replaced.data.setdefault("earlier", []).append(replaced.data[_KEY])
        replaced.data[_KEY] = line
        replaced.save()
        return f"Saved your status line in {replaced.path}; `costline uninstall {self._agent}` puts it back."

    def _save(self) -> bool:
        if self._section and self._holder:
            self.settings.data[self._section] = self._holder
        elif self._section:
            del self.settings.data[self._section]
        return self.settings.save()
