import subprocess
import sysconfig
import venv
import zipfile
from contextlib import closing
from pathlib import Path

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import TOOLS, Claude, Pi, write

CHECKOUT = TOOLS.parents[1]


def wheel():
    [found] = (TOOLS / "wheel").glob("costline-*.whl")
    return found


def install_wheel(folder):
    """Into an environment of its own, which borrows the dependencies of this one but not its costline."""
    venv.create(folder, symlinks=True)
    pip = [TOOLS / "pip" / "bin" / "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", "--no-index", wheel()], check=True, timeout=120)
    write(Path(sysconfig.get_path("purelib", vars={"base": folder}), "borrowed.pth"), sysconfig.get_path("purelib"))
    return folder / "bin" / "costline"


def test_the_wheel_carries_the_clients_as_source_and_nothing_heavy():
    with zipfile.ZipFile(wheel()) as archive:
        clients = {each.filename: each.file_size for each in archive.infolist() if "/clients/" in each.filename}
    assert "costline/clients/claude/.claude-plugin/plugin.json" in clients
    assert not [name for name in clients if "node_modules" in name or "/dist/" in name]
    assert sum(clients.values()) < 1_000_000


def test_the_agents_obey_a_costline_that_came_from_the_wheel_and_is_not_on_the_path(home):
    costline = install_wheel(home / "my tools" / "costline")
    for kind in (Pi, Claude):
        with closing(kind(home / kind.name)) as agent:
            subprocess.run([costline, "install", "pi", "claude", "codex"], env=agent.env, cwd=home, check=True)
            installed = [path for path in agent.home.rglob("*costline*/**/*.json") if path.is_file()]
            assert len(installed) > 2
            assert not [path for path in installed if str(CHECKOUT) in path.read_text()]

            agent.settings("[budget]\nchat = 0.25\n")
            assert "Spent." in agent.run("--print", agent.model.script("first", Reply(30, "Spent."))).stdout
            refused = agent.run("--continue", "--print", agent.model.script("refused"))
            assert "0.30 of the $0.25 budget" in refused.stdout + refused.stderr
            assert agent.model.tags() == ["first"]
