"""OpenCode 1, OpenCode 2 and Kilo CLI, each set up in an empty home and pointed at the scripted model server."""

import json
from decimal import Decimal

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import TOOLS, Rig, write

PROGRAMS = TOOLS.parent / "opencode" / "programs"
MODEL = "claude-sonnet-4-6"


class OpenCode1(Rig):
    name, ready = "opencode", "Claude Sonnet 4.6"
    modules = PROGRAMS / "opencode-1"
    options = ()
    title_usd = Decimal(0)  # The mock bills a title as one token in and one out. Only version 2 records that.

    def start(self, *arguments):
        return super().start(*self.options, *arguments)

    def run(self, *arguments):
        return super().run("run", *self.options, *arguments)

    def reading(self, cents):
        return Reply(cents, tool="read", arguments={"filePath": str(self.project / "cart.py")})

    def delegating(self, task):
        return Reply(tool="task", arguments={"description": "Check", "prompt": task, "subagent_type": "general"})

    def counted(self):
        """The summary of the folder's chat."""
        return json.loads(self.costline("cost", "--json"))

    def configure(self):
        folder = self.home / ".config" / self.name
        provider = {"anthropic": {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}}}
        model = f"anthropic/{MODEL}"
        settings = {"provider": provider, "model": model, "small_model": model, "autoupdate": False, "snapshot": False}
        write(folder / f"{self.name}.json", settings | {"enabled_providers": ["anthropic"]})
        # With a plugin, version 1 waits until it has fetched a package of types, unless the folder seems to have it.
        packages = dict.fromkeys(("@opencode-ai/plugin", "@kilocode/plugin"), "*")
        write(folder / "package-lock.json", {"packages": {"": {"dependencies": packages}}})
        (folder / "node_modules").mkdir()
        switches = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"{self.name.upper()}_DISABLE_{switch}": "1" for switch in switches}


class OpenCode2(OpenCode1):
    modules = PROGRAMS / "opencode-2"
    options = ("--standalone",)  # The shared background service would outlive the test.
    title_usd = Decimal("0.000018")

    def reading(self, cents):
        return Reply(cents, tool="read", arguments={"path": str(self.project / "cart.py")})

    def delegating(self, task):
        return Reply(tool="subagent", arguments={"description": "Check", "prompt": task, "agent": "general"})


class Kilo(OpenCode1):
    name = "kilo"
    modules = PROGRAMS / "kilo"

    def configure(self):
        switches = ("CODEBASE_INDEXING", "PRESENCE", "SESSION_INGEST")
        quiet = {f"KILO_DISABLE_{switch}": "1" for switch in switches}
        return super().configure() | quiet | {"KILO_TELEMETRY_LEVEL": "off", "KILO_NO_DAEMON": "1"}
