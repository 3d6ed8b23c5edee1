"""Synthetic chats of each agent, with known totals. They are for size and timing; the traps are in the recordings.

    chat = Claude(home).start()  # The file now holds its header and one prompt.
    chat.add_call(Usage(input=1000, output=100))
    chat.spawn().add_call()
    assert summary_faults(summary, chat.truth()) == []

`python -m tests.support.homes OUT --megabytes 1000` writes a big home.
"""

from tests.support.homes.build import AGENTS, make_home
from tests.support.homes.chat import Chat, Usage, totals
from tests.support.homes.claude import Claude
from tests.support.homes.codex import Codex
from tests.support.homes.copilot import Copilot
from tests.support.homes.gemini import Gemini
from tests.support.homes.pi import Pi
from tests.support.homes.qwen import Qwen

__all__ = ["AGENTS", "Chat", "Claude", "Codex", "Copilot", "Gemini", "Pi", "Qwen", "Usage", "make_home", "totals"]
