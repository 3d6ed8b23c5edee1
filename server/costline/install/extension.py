"""An extension of Gemini CLI, or of Qwen Code, which began as a fork of it. Each loads any folder in `extensions/`."""

import json
from pathlib import Path

from costline import VERSION
from costline.install.agent import agent_home, json_bytes, own_folder, shell_line
from costline.install.files import Files, client_files, folder_state, place_folder, remove_folder
from costline.model.agent_name import AgentName

_HOOKS = "hooks/hooks.json"


class Extension:
    def __init__(self, agent: AgentName) -> None:
        self._agent = agent
        self._manifest = f"{agent}-extension.json"

    def install(self) -> list[str]:
        return place_folder(self._folder(), self._files())

    def uninstall(self) -> list[str]:
        return remove_folder(self._folder())

    def state(self) -> str:
        return folder_state(self._folder(), self._files(), self._agent)

    def _folder(self) -> Path:
        return own_folder(agent_home(self._agent) / "extensions" / "costline", self._manifest)

    def _files(self) -> Files:
        files = client_files(self._agent)
        hooks = json.loads(files[_HOOKS])
        for groups in hooks["hooks"].values():
            for group in groups:
                for hook in group["hooks"]:
                    hook["command"] = shell_line("hook", self._agent)
        manifest = json.loads(files[self._manifest]) | {"version": VERSION}
        return files | {_HOOKS: json_bytes(hooks), self._manifest: json_bytes(manifest)}
