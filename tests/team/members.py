"""Homes that sync to one database."""

import json
import shutil
import subprocess

from tests.support.homes import Claude, Usage
from tests.support.sidecar import COMMAND, environment, run_costline

NOON = 1_796_904_000  # 2026-12-10 12:00 UTC.


class Member:
    def __init__(self, home, url, person, machine):
        self.home = home
        self.settings = home / ".config/costline/config.toml"
        self.state = home / ".local/state/costline"
        self.settings.parent.mkdir(parents=True, exist_ok=True)
        self.configure(url, person, machine)

    def configure(self, url, person, machine):
        self.settings.write_text(f'[team]\ndatabase = "{url}"\nperson = "{person}"\nmachine = "{machine}"\n')

    def clone_repository(self, folder, remote):
        git = self.home / folder / ".git"
        git.mkdir(parents=True)
        (git / "HEAD").write_text("ref: refs/heads/main\n")
        (git / "config").write_text(f'[remote "origin"]\n\turl = {remote}\n')
        return git.parent

    def chat(self, *dollars, cwd="/home/dev/shop", clock=NOON):
        """One call for each amount."""
        chat = Claude(self.home, cwd, clock).start("The secret plan")
        for amount in dollars:
            chat.add_call(costing(amount))
        return chat

    def copy(self, chat):
        copy = self.home / chat.path.relative_to(chat.home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(chat.path, copy)

    def forget(self, chat):
        (self.home / chat.path.relative_to(chat.home)).unlink()
        self.run("forget", chat.id, "--yes")

    def run(self, *arguments, **options):
        done = run_costline(self.home, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def failure(self, *arguments, **options):
        done = run_costline(self.home, *arguments, **options)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        return done.stderr

    def sync(self):
        """How many calls were new, revised and removed."""
        return tuple(int(word) for word in self.run("sync").split() if word.isdecimal())

    def start_sync(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*COMMAND, "sync"], env=environment(self.home), text=True, **pipes)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def team_dollars(self, by, *arguments, **options):
        rows = self.json("report", "--team", "--by", by, *arguments, **options)["rows"]
        return {row["key"]: row["totals"]["usd"] for row in rows}


def costing(dollars):
    """A multiple of $3, at Sonnet's $15 for a million tokens of output."""
    return Usage(output=dollars * 1_000_000 // 15)


def succeed(syncs):
    for process in syncs:
        _, errors = process.communicate()
        assert (process.returncode, errors) == (0, "")
