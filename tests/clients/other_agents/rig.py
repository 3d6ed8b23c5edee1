"""The real Gemini CLI, Copilot CLI and Qwen Code, each in an empty home and pointed at the scripted model server."""

import json
import time
from contextlib import suppress
from decimal import Decimal

import psutil

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import TOOLS, Rig, write
from tests.clients.agents.terminal import wait_for
from tests.clients.other_agents.apis import OtherModelServer

_LONGER_THAN_A_CHECK = 4  # Seconds.


class OtherRig(Rig):
    modules = TOOLS.parent / "other_agents" / "node_modules"
    model_server = OtherModelServer

    def enter(self, terminal, text):
        """Gemini CLI and Qwen Code take an Enter that closely follows a paste for part of it."""
        terminal.enter(text, pause=0.5)

    def wait_until_held(self, terminal):
        """Until one of costline's hooks has waited for far longer than the disk lags."""

        def hooks():
            with suppress(psutil.Error):
                return {process for process in terminal.processes() if "hook" in process.cmdline()}

        def is_held():
            before = hooks()
            time.sleep(_LONGER_THAN_A_CHECK if before else 0)
            return before and any(process.is_running() for process in before)

        wait_for(is_held, terminal.screen)

    def spent(self):
        """What the chat and its subagents cost, from costline's ledger alone."""
        folder = self.home / f".{self.name}"
        away = folder.rename(self.home / "away")
        total = json.loads(self.costline("report", "agent", "--json"))["total"]
        away.rename(folder)
        return Decimal(str(total["usd"]))

    def conversations(self):
        """All that the model was sent, but for the agent's own instructions."""
        messages = [message for request in self.model.requests for message in request.body["messages"]]
        return json.dumps([message for message in messages if message["role"] != "system"])


class Gemini(OtherRig):
    name, ready = "gemini", "Type your message"

    def reading(self, cents):
        return Reply(cents, tool="read_file", arguments={"file_path": "cart.py"})

    def delegating(self, task):
        return Reply(tool="invoke_agent", arguments={"agent_name": "generalist", "prompt": task})

    def finishing(self, cents):
        return Reply(cents, tool="complete_task", arguments={"result": {"response": "Nothing wrong."}})

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-3.1-pro-preview"},
            "tools": {"useRipgrep": False},
        }
        write(self.home / ".gemini" / "settings.json", settings)
        write(self.home / ".gemini" / "trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        # Without the last, it starts itself a second time with more memory.
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_CLI_NO_RELAUNCH": "true"}


class Copilot(OtherRig):
    name, ready = "copilot", "/ commands"

    def reading(self, cents):
        return Reply(cents, tool="view", arguments={"path": str(self.project / "cart.py")})

    def delegating(self, task):
        subagent = {"name": "check", "description": "Check", "agent_type": "general-purpose", "mode": "sync"}
        return Reply(tool="task", arguments={**subagent, "prompt": task})

    def configure(self):
        write(self.home / ".copilot" / "config.json", {"trustedFolders": [str(self.project)]})
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1", "COPILOT_MODEL": "gpt-6.2-sol"}
        return {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", **provider}


class Qwen(OtherRig):
    name, ready = "qwen", "Type your message"

    def reading(self, cents):
        return Reply(cents, tool="read_file", arguments={"file_path": str(self.project / "cart.py")})

    def delegating(self, task):
        subagent = {"description": "Check", "subagent_type": "general-purpose", "run_in_background": False}
        return Reply(tool="agent", arguments={**subagent, "prompt": task})

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "tools": {"useRipgrep": False},
            # These would make requests that no script foresees.
            "ui": {"enableFollowupSuggestions": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        write(self.home / ".qwen" / "settings.json", settings)
        return {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_MODEL": "gpt-6.2-sol"}
