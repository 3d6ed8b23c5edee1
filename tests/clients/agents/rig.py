"""The real agents, each set up in an empty home and pointed at the scripted model server."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import psutil

from tests.clients.agents.model import ModelServer, Reply
from tests.clients.agents.terminal import Terminal, wait_for
from tests.support.sidecar import PATIENCE, environment, run_costline

TOOLS = Path(__file__).resolve().parents[3] / ".tools" / "agents"
MODULES = TOOLS / "node_modules"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def _has_lasted(process):
    """Whether it sleeps through a tenth of a second, which a hook that only checks does not."""
    used = sum(process.cpu_times()[:2])
    time.sleep(0.1)
    return process.status() == psutil.STATUS_SLEEPING and sum(process.cpu_times()[:2]) == used


class Rig:
    name: str
    ready: str  # On the screen once the agent takes input.
    modules = MODULES
    model_server = ModelServer

    def __init__(self, home):
        self.program = self.modules / ".bin" / self.name
        assert self.program.exists(), "run the script in .ci/ that installs this agent"
        self.home, self.project, self.model, self._terminals = home, home / "shop", self.model_server(), []
        write(self.project / "cart.py", "total = 0\n")
        (home / "tmp").mkdir()
        # The model server refuses to be a proxy, so whatever an agent would fetch from elsewhere ends there.
        proxies = {"HTTPS_PROXY": self.model.url, "HTTP_PROXY": self.model.url, "NO_PROXY": "127.0.0.1"}
        path = os.pathsep.join([str(TOOLS / "node" / "bin"), os.environ["PATH"]])
        self.env = environment(home, {"PATH": path, "TMPDIR": str(home / "tmp"), **proxies, **self.configure()})

    def configure(self):
        """Write the agent's settings, and return its environment variables."""
        raise NotImplementedError

    def costline(self, *arguments):
        done = run_costline(self.home, *arguments, cwd=self.project, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def settings(self, text):
        write(self.home / ".config" / "costline" / "config.toml", text)

    def wait_until_counted(self, usd):
        wait_for(lambda: json.loads(self.costline("status", "--json"))["inclusive"]["usd"] == float(usd))

    def run(self, *arguments):
        options = {"cwd": self.project, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 2 * PATIENCE}
        return subprocess.run([self.program, *arguments], capture_output=True, encoding="utf-8", **options)

    def total(self):
        """In dollars, of every chat in the report."""
        return json.loads(self.costline("report", "daily", "--json"))["total"]["usd"]

    def in_terminal(self, *arguments):
        self._terminals.append(terminal := Terminal([str(self.program), *arguments], self.project, self.env))
        return terminal

    def start(self, *arguments):
        terminal = self.in_terminal(*arguments)
        terminal.expect(self.ready)
        return terminal

    def servers(self, terminal):
        found = []
        for process in terminal.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] if process.cmdline()[-1:] == ["serve"] else []
        return found

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        self.model.shutdown()
        self.model.server_close()


class Pi(Rig):
    name, ready = "pi", "claude-sonnet-4-6"

    def reading(self, cents, hold=None):
        return Reply(cents, tool="read", arguments={"path": "cart.py"}, hold=hold)

    def delegating(self, task, background=False):
        return Reply(tool="subagent", arguments={"agent": "delegate", "task": task, "async": background})

    def use_extension(self, path):
        """In place of pi-subagents."""
        settings = self.home / ".pi/agent/settings.json"
        write(settings, json.loads(settings.read_bytes()) | {"packages": [], "extensions": [str(path)]})

    def define_agent(self, name, settings=""):
        definition = f"---\nname: {name}\ndescription: Checks\n{settings}\n---\nCheck it.\n"
        write(self.home / f".pi/agent/agents/{name}.md", definition)

    def configure(self):
        folder = self.home / ".pi" / "agent"
        write(folder / "models.json", {"providers": {"anthropic": {"baseUrl": self.model.url}}})
        defaults = {"defaultProvider": "anthropic", "defaultModel": "claude-sonnet-4-6", "cacheWarming": "off"}
        write(folder / "settings.json", {**defaults, "packages": [str(MODULES / "pi-subagents")], "quietStartup": True})
        return {"PI_OFFLINE": "1", "ANTHROPIC_API_KEY": "dummy"}


class Claude(Rig):
    name, ready = "claude", "❯"

    def reading(self, cents, hold=None):
        return Reply(cents, tool="Read", arguments={"file_path": str(self.project / "cart.py")}, hold=hold)

    def delegating(self, task):
        subagent = {"description": "Check", "subagent_type": "general-purpose", "run_in_background": True}
        return Reply(tool="Agent", arguments={**subagent, "prompt": task})

    def start(self, *arguments):
        # The automatic mode asks the model about each tool call.
        return super().start("--permission-mode", "manual", *arguments)

    def configure(self):
        key = "dummy-key-for-the-scripted-server"
        seen = {"hasCompletedOnboarding": True, "projects": {str(self.project): {"hasTrustDialogAccepted": True}}}
        write(self.home / ".claude.json", {**seen, "customApiKeyResponses": {"approved": [key[-20:]]}})
        settings = {"model": "claude-sonnet-4-6", "promptSuggestionEnabled": False}
        write(self.home / ".claude" / "settings.json", settings)
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": key, **dict.fromkeys(quiet, "1")}


class Codex(Rig):
    name, ready = "codex", "Hooks need review"

    def working(self, cents, hold=None):
        return Reply(cents, tool="collaboration.list_agents", hold=hold)

    def delegating(self, task, name="check"):
        arguments = {"task_name": name, "message": task, "fork_turns": "none"}
        return Reply(tool="collaboration.spawn_agent", arguments=arguments)

    def waiting(self):
        return Reply(tool="collaboration.wait_agent", arguments={"timeout_ms": 600_000})

    def waiting_hooks(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_hook = process.cmdline()[-2:] == ["hook", "codex"] and process.environ()["HOME"] == str(self.home)
                found += [process] if is_hook and _has_lasted(process) else []
        return found

    def start(self, *arguments):
        """Trusts the hook as a user does. The shared background server would outlive the test."""
        terminal = super().start("--no-daemon", *arguments)

        def has_chosen_trust():
            # Codex drops keys that come just as a dialog opens. This one only selects, so it can be repeated.
            terminal.press("2")
            return "› 2. Trust all and continue" in terminal.words()

        wait_for(has_chosen_trust, terminal.screen)
        terminal.press("Enter")
        terminal.expect_gone(self.ready)
        terminal.expect("GPT-6.2-Sol")
        return terminal

    def configure(self):
        config = f"""
            model = "gpt-6.2-sol"
            model_provider = "mock"
            approval_policy = "never"
            sandbox_mode = "read-only"
            check_for_update_on_startup = false
            analytics.enabled = false
            [model_providers.mock]
            name = "mock"
            base_url = "{self.model.url}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
            [projects."{self.project}"]
            trust_level = "trusted"
        """
        write(self.home / ".codex" / "config.toml", config)
        return {"MOCK_KEY": "dummy"}
