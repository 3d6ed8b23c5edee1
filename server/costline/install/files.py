"""Where the clients and the server are, and how a client's folder gets to its place."""

import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import costline
from costline.model.errors import UserError
from costline.settings.atomic_write import ORDINARY, write_atomically

Files = dict[str, bytes]  # By path inside a folder, with forward slashes.

_MANIFESTS = {"package.json", ".claude-plugin/plugin.json"}
_NEVER_COPIED = {"node_modules", "__pycache__", ".DS_Store"}


def client_dir(name: str) -> Path:
    """A wheel carries the clients inside the package; a checkout has them beside `server/`."""
    package = Path(costline.__file__).resolve().parent
    for clients in (package / "clients", package.parent.parent / "clients"):
        if (clients / name).is_dir():
            return clients / name
    raise UserError(f"this copy of costline has no client files for {name}; install costline again")


def server_command() -> list[str]:
    """Runs this very costline, whatever the PATH and the current folder. The subcommand goes after it."""
    script = Path(sysconfig.get_path("scripts"), "costline.exe" if os.name == "nt" else "costline")
    # Without -P, a `costline` folder in the user's project would be run instead.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "costline"]


def files_in(folder: Path) -> Files:
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if _NEVER_COPIED.isdisjoint(path.parts)}


def client_files(name: str, generated: Files | None = None) -> Files:
    """A client's files, with `generated` ones added or put in their place."""
    return with_version(files_in(client_dir(name))) | (generated or {})


def with_version(files: Files) -> Files:
    """A client's files, with costline's version written into its manifest."""
    versioned = dict(files)
    for name in _MANIFESTS & files.keys():
        manifest = json.loads(files[name]) | {"version": costline.VERSION}
        versioned[name] = (json.dumps(manifest, indent=2) + "\n").encode()
    return versioned


def write_file(path: Path, content: bytes) -> None:
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    write_atomically(str(path), content, ORDINARY)


def place_folder(folder: Path, files: Files) -> list[str]:
    """Make a folder of costline's own hold just these files. Says what changed, if anything did."""
    present = files_in(folder)
    if present == files:
        return []
    if folder.is_symlink():
        raise UserError(f"{folder} is a link to files that costline did not put there; remove the link first")
    for name in present.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        if present.get(name) != content:
            write_file(folder / name, content)
    return [f"{'Updated' if present else 'Created'} {folder}"]


def remove_folder(folder: Path) -> list[str]:
    if folder.is_symlink():
        folder.unlink()
    elif folder.is_dir():
        shutil.rmtree(folder)
    else:
        return []
    return [f"Removed {folder}"]


def folder_state(folder: Path, files: Files, name: str) -> str:
    present = files_in(folder)
    if not present:
        return "not installed"
    return "installed" if present == files else out_of_date(name)


def out_of_date(name: str) -> str:
    return f"out of date; run `costline install {name}`"
