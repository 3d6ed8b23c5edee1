"""The JSON that Copilot CLI gives its status line command."""

import os

from costline.agents.copilot import names
from costline.agents.statusline import StatusLineInput


class Input(StatusLineInput):
    def chat_source(self, roots: list[str]) -> str | None:
        """Its `transcript_path` is the chat's folder."""
        folder = super().chat_source(roots)
        return os.path.join(folder.removesuffix(names.EVENTS), names.EVENTS) if folder else None
