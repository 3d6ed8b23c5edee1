"""How the JSON that an agent gives a hook or a status line names its chat."""

import os
from typing import ClassVar

from costline.agents.decoding import Shape


class ClientInput(Shape):
    """The fields are those that most agents send. A dialect adds its own, and overrides the methods that differ."""

    searches_by_id: ClassVar[bool] = True  # False if `chat_source` finds every chat that is stored.

    session_id: str = ""
    transcript_path: str | None = None
    cwd: str | None = None

    def chat_source(self, roots: list[str]) -> str | None:
        """Any source of the chat; it need not exist yet. With None, the chat is searched for by `chat_id`.

        `roots` are the folders where the agent stores its sessions.
        """
        return os.path.expanduser(self.transcript_path) if self.transcript_path else None

    def chat_id(self) -> str:
        """The chat's id, also inside a subagent."""
        return self.session_id

    def folder(self) -> str | None:
        """Where the agent runs."""
        return self.cwd
