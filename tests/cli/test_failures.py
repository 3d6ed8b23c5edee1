"""Nothing that a person can do to a command ends in a traceback."""

import json
import os
import subprocess
import sys

import pytest

from costline.cli import COMMANDS
from tests.support.homes import Claude, Usage
from tests.support.sidecar import COMMAND, PATIENCE, environment, run_costline

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full and names that are not UTF-8")

NOT_UTF_8 = os.fsdecode(b"jos\xe9")
# The demo is slow, and goes through the same `main` as the rest.
QUICK_COMMANDS = [name for name in COMMANDS if name != "demo"]
NEEDED_ARGUMENTS = {"install": ["claude"], "uninstall": ["claude"], "hook": ["claude"], "forget": [".", "--yes"]}


def run(home, *arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    options = {**streams, "cwd": home, "env": environment(home), **options}
    done = subprocess.run([*COMMAND, *arguments], timeout=4 * PATIENCE, **options)
    assert b"Traceback" not in (done.stderr or b"") + (done.stdout or b""), done.stderr.decode()
    return done


@pytest.mark.parametrize("command", QUICK_COMMANDS)
def test_every_command_survives_bad_surroundings(home, command):
    Claude(home, home).start().add_call()
    arguments = [command, *NEEDED_ARGUMENTS.get(command, ())]
    with open("/dev/full", "wb") as full_disk:
        run(home, *arguments, stdout=full_disk)
    (gone := home / "gone").mkdir()
    run(home, *arguments, cwd=gone, preexec_fn=gone.rmdir)
    run(home, *arguments, preexec_fn=lambda: os.closerange(0, 2))
    run(home, command, NOT_UTF_8)
    other_home = home / NOT_UTF_8
    Claude(other_home).start().add_call()
    run(other_home, *arguments)


@pytest.mark.parametrize("command", ["status", "cost", "sessions", "report", "export", "prices", "doctor"])
def test_json_is_printed_from_a_home_that_is_not_utf_8(home, command):
    chat = Claude(home / NOT_UTF_8).start().add_call()
    target = [chat.path] if command in ("status", "cost") else []
    done = run(chat.home, command, *target, *([] if command == "export" else ["--json"]))
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)


def test_a_full_disk_and_a_deleted_folder_are_named(home):
    Claude(home).start().add_call()
    with open("/dev/full", "wb") as full_disk:
        done = run(home, "export", stdout=full_disk)
    assert (done.returncode, done.stderr) == (1, b"costline: No space left on device\n")
    (gone := home / "gone").mkdir()
    done = run(home, "status", cwd=gone, preexec_fn=gone.rmdir)
    assert done.returncode == 1
    assert done.stderr.startswith(b"costline: the current folder no longer exists")


def test_with_all_streams_closed_a_command_still_does_its_work_and_leaves_the_ledger_sound(home):
    chat = Claude(home).start().add_call(Usage(100_000))
    assert run(home, "report", preexec_fn=lambda: os.closerange(0, 3)).returncode == 0
    chat.path.unlink()
    done = run_costline(home, "report", "--json")
    assert (json.loads(done.stdout)["total"]["text"], done.stderr) == ("~$0.30", "")


@pytest.mark.parametrize(
    ("command", "module"), [("status", "msgspec"), ("serve", "lsprotocol"), ("report", "sqlite3"), ("demo", "anyio")]
)
@pytest.mark.parametrize(
    "interrupt",
    ["press()", "type('A', (), {'a': Named()})", "Finalised()"],
    ids=["plainly", "while a class is made", "in a finaliser"],
)
def test_ctrl_c_during_the_imports_ends_quietly(home, command, module, interrupt):
    program = f"""
import signal, sys
def press(*_): signal.raise_signal(signal.SIGINT)
class Named: __set_name__ = press
class Finalised: __del__ = press
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            {interrupt}
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
from costline.cli import main
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", program, command],
        env=environment(home),
        input=b"",
        capture_output=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stderr) == (130, b"")
