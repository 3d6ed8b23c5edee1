"""Puts the plugin in Neovim's `site` folder. Plugin managers that switch off `pack` folders still load that one."""

import json
import os
from contextlib import suppress
from pathlib import Path

from costline.install.files import Files, client_files, out_of_date, server_command, write_file
from costline.settings.paths import home

_MODULES = "lua/costline"
_HELP = "doc/costline.txt"
_TAGS = "doc/tags"
_SINGLE_FILES = ("plugin/costline.lua", "lua/lualine/components/costline.lua", _HELP)


def _site() -> Path:
    """Neovim's `stdpath("data")`, and then `site`."""
    name = os.environ.get("NVIM_APPNAME") or "nvim"
    if os.name == "nt":
        name, default = f"{name}-data", os.environ.get("LOCALAPPDATA") or home("AppData", "Local")
    else:
        default = home(".local", "share")
    return Path(os.environ.get("XDG_DATA_HOME") or default, name, "site")


def _wanted() -> Files:
    files = client_files("nvim", {f"{_MODULES}/server.json": json.dumps({"command": server_command()}).encode()})
    return {name: content for name, content in files.items() if name.startswith(_MODULES) or name in _SINGLE_FILES}


def _present(site: Path) -> Files:
    paths = [*(site / _MODULES).glob("*"), *(site / name for name in _SINGLE_FILES)]
    return {path.relative_to(site).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def _tags(site: Path, help_text: bytes) -> bytes:
    """The index that `:help` searches. Other help files in the folder share it."""
    lines = (site / _TAGS).read_bytes().splitlines() if (site / _TAGS).exists() else []
    marks = [word for word in help_text.split() if len(word) > 2 and word[:1] == word[-1:] == b"*"]
    ours = [b"%b\tcostline.txt\t/%b" % (mark[1:-1], mark) for mark in marks]
    return b"".join(sorted(line + b"\n" for line in [*ours, *(old for old in lines if b"\tcostline.txt\t" not in old)]))


def _apply(site: Path, present: Files, wanted: Files) -> None:
    for name, content in {**dict.fromkeys(present, b""), **wanted, _TAGS: _tags(site, wanted.get(_HELP, b""))}.items():
        if content:
            write_file(site / name, content)
            continue
        (site / name).unlink(missing_ok=True)
        with suppress(OSError):  # Only empty folders go.
            for folder in Path(name).parents:
                (site / folder).rmdir()


def install(force: bool) -> list[str]:
    site, wanted = _site(), _wanted()
    if (present := _present(site)) == wanted:
        return []
    _apply(site, present, wanted)
    return [
        f"{'Updated' if present else 'Added'} the Neovim plugin in {site}",
        "Restart Neovim. Its default status line then shows the cost; for another, see `:help costline-statusline`.",
    ]


def uninstall() -> list[str]:
    site = _site()
    if not (present := _present(site)):
        return []
    _apply(site, present, {})
    return [f"Removed the Neovim plugin from {site}"]


def state() -> str:
    present = _present(_site())
    return "not installed" if not present else "installed" if present == _wanted() else out_of_date("nvim")
