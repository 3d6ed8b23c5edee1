"""VS Code as code-server, in Chromium."""

import json
import os
import re
import subprocess
from contextlib import suppress
from urllib.parse import urlencode

import psutil
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from tests.clients.editors.common import processes, program, script, until
from tests.support.sidecar import environment, run_costline

# npm needs these to reach the registry that the machine is set up for.
_NETWORK = re.compile(r"npm_config_.*|node_extra_ca_certs|ssl_cert_.*|(https?|no)_proxy", re.IGNORECASE)
_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "files.hotExit": "off",
}


def npm_environment():
    """Call it before HOME is changed."""
    found = {name: value for name, value in os.environ.items() if _NETWORK.fullmatch(name)}
    return {
        "npm_config_userconfig": os.path.expanduser("~/.npmrc"),
        "npm_config_cache": os.path.expanduser("~/.npm"),
    } | found


class CodeServer:
    def __init__(self, home):
        self.home, self.data = home, home / "data"
        # conda-forge's launcher would keep extensions beside the program.
        folders = f"--user-data-dir {self.data} --extensions-dir {home / 'extensions'}"
        self.command = script(home / "bin/code-server", f'exec {program("code-server")} {folders} "$@"')
        # No other VS Code on this machine may be on the PATH, or it would get the extension too.
        for name in ("node", "npm", "sh", "env", "dirname", "uname", "readlink", "touch"):
            (home / "bin" / name).symlink_to(program(name))
        self.env = {**npm_environment(), "PATH": str(home / "bin"), "EXTENSIONS_GALLERY": "{}"}

    def costline(self, *arguments):
        done = run_costline(self.home, *arguments, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def configure(self, settings):
        (self.data / "User").mkdir(parents=True, exist_ok=True)
        (self.data / "User/settings.json").write_text(json.dumps(_SETTINGS | settings))

    def start(self):
        log = self.home / "code-server.log"
        flags = "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check"
        # Relative entries that a careless look-up would follow into a workspace.
        risky = {"PATH": os.pathsep.join([".", "bin", self.env["PATH"]]), "PYTHONPATH": "."}
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [self.command, *flags.split(), "--disable-workspace-trust"],
                cwd=self.home / "data",
                env=environment(self.home, self.env | risky),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.address = until(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()), log.read_text)[0]

    def url(self, path):
        return f"{self.address}?{urlencode({'folder' if path.is_dir() else 'workspace': path})}"

    def stop(self):
        for process in processes(self.home):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Window:
    def __init__(self, page):
        self.page = page
        self.item = page.locator('[id="costline.costline.status"]')
        self.input = page.locator(".quick-input-widget input").first
        self.choices = page.locator(".quick-input-list .monaco-list-row")
        self.messages = page.locator(".notification-list-item-message", has_text="costline")
        self.panel = page.locator("iframe.webview:visible").content_frame.frame_locator("#active-frame")

    def lists_folder(self, name):
        """Now and then VS Code in a browser comes up with none of a workspace file's folders, until it is reloaded."""
        try:
            self.page.get_by_role("treeitem", name=name).wait_for(timeout=10_000)
        except PlaywrightTimeoutError:
            self.page.reload()
            return False
        return True

    def reload(self):
        with self.page.expect_event("load"):
            self.search(">Developer: Reload Window")

    def choose(self, text):
        self.choices.filter(has_text=text).first.click()

    def search(self, text):
        self.page.locator(".command-center-quick-pick").click()
        self.input.fill(text)
        self.choose(text.removeprefix(">"))

    def run(self, title):
        self.search(f">Costline: {title}")
