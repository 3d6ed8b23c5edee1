"""The JSON that Qwen Code gives its status line command. It does not name the chat's file."""

import os

from msgspec import field

from costline.agents.decoding import Count, Shape
from costline.agents.qwen import names
from costline.agents.statusline import StatusLineInput


class ContextWindow(Shape):
    context_window_size: Count = 0


class Workspace(Shape):
    current_dir: str | None = None


class Input(StatusLineInput):
    context_window: ContextWindow = field(default_factory=ContextWindow)
    workspace: Workspace = field(default_factory=Workspace)

    def folder(self) -> str | None:
        return self.workspace.current_dir

    def chat_source(self, roots: list[str]) -> str | None:
        folder = self.folder()
        if not (folder and roots and self.session_id) or os.sep in self.session_id:
            return None
        paths = [names.expected_chat_path(root, folder, self.session_id) for root in roots]
        return next(filter(os.path.exists, paths), None)

    def window_size(self) -> int | None:
        return self.context_window.context_window_size or None
