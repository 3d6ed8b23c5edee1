"""Packages the extension with npm, and hands it to each VS Code on the PATH."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from costline.install.files import (
    Files,
    client_dir,
    out_of_date,
    place_folder,
    server_command,
    with_version,
    write_file,
)
from costline.install.programs import program_on_path
from costline.model.errors import UserError
from costline.settings.paths import home, state_dir

EDITORS = ("code", "code-insiders", "codium", "code-server")

_EXTENSION = "costline.costline"
_PACKAGE = "costline.vsix"
_PATIENCE = 600  # Seconds.
_NO_EDITOR = (
    f"none of {', '.join(EDITORS)} is on the PATH; in VS Code, run \"Shell Command: Install 'code' command in PATH\""
)


def _editors() -> dict[str, str]:
    return {name: program for name in EDITORS if (program := program_on_path(name))}


def _run(folder: Path, program: str, *arguments: str, **environment: str) -> str:
    command = " ".join((Path(program).stem, *arguments))
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"`{command}` did not finish in {_PATIENCE // 60} minutes") from None
    if done.returncode:
        raise UserError("\n".join([f"`{command}` failed:", *done.stdout.strip().splitlines()[-15:]]))
    return done.stdout


def _say(step: str) -> None:
    """Before a step that can take a while. What was done is reported at the end."""
    print(f"{step}…", file=sys.stderr, flush=True)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    """An empty folder to run programs in. It is in the cache, as a system's temporary folder may forbid running any."""
    cache = os.environ.get("XDG_CACHE_HOME", "")
    cache = cache if os.path.isabs(cache) else home(".cache")
    os.makedirs(cache, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="costline-vscode-", dir=cache, ignore_cleanup_errors=True)


def _sources() -> Files:
    # Not the whole folder: in a checkout it can hold node_modules and an earlier build.
    folder = client_dir("vscode")
    paths = sorted(path for path in (*folder.glob("*"), *folder.glob("src/*")) if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.name != _PACKAGE}
    return with_version(files) | {"server.json": json.dumps({"command": server_command()}).encode()}


def _digest(sources: Files) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(sources)).hexdigest()


def _receipt_file() -> Path:
    return Path(state_dir(), "vscode.json")


def _receipt() -> dict[str, str]:
    """For each editor, the digest of the sources that it was last given."""
    try:
        return msgspec.json.decode(_receipt_file().read_bytes(), type=dict[str, str])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def _keep(receipt: dict[str, str]) -> None:
    if receipt:
        write_file(_receipt_file(), msgspec.json.encode(receipt))
    else:
        _receipt_file().unlink(missing_ok=True)


def _has_extension(folder: Path, editor: str) -> bool:
    return _EXTENSION in _run(folder, editor, "--list-extensions").split()


def _package(folder: Path, sources: Files) -> None:
    if not (npm := program_on_path("npm")):
        raise UserError("npm is not on the PATH; the extension is built with it, so install Node.js 20 or later")
    _say("Downloading the build tools with npm and building the extension, which can take a minute")
    place_folder(folder, sources)
    _run(folder, npm, "run", "package", npm_config_omit="dev")


def install(force: bool) -> list[str]:
    if not (editors := _editors()):
        raise UserError(_NO_EDITOR)
    sources, lines = _sources(), list[str]()
    # An editor that has left the PATH cannot be brought up to date.
    receipt = {name: digest for name, digest in _receipt().items() if name in editors}
    digest = _digest(sources)
    with _scratch() as scratch:
        folder = Path(scratch)
        for name, editor in editors.items():
            if not force and receipt.get(name) == digest and _has_extension(folder, editor):
                continue
            if not lines:
                _package(folder, sources)
            _say(f"Installing it with `{name}`")
            _run(folder, editor, "--install-extension", _PACKAGE, "--force")
            _keep(receipt := receipt | {name: digest})
            lines.append(f"Installed the extension {_EXTENSION} with `{name}`")
    return [*lines, "Reload any open windows. The status bar then shows the cost."] if lines else []


def uninstall() -> list[str]:
    editors, lines = _editors(), []
    if editors:
        with _scratch() as scratch:
            for name, editor in editors.items():
                if _has_extension(Path(scratch), editor):
                    _run(Path(scratch), editor, "--uninstall-extension", _EXTENSION)
                    lines.append(f"Removed the extension {_EXTENSION} with `{name}`")
    for name in sorted(_receipt().keys() - editors.keys()):
        lines.append(f"`{name}` is no longer on the PATH; remove costline in that editor's Extensions view.")
    _keep({})
    return lines


def state() -> str:
    if not (receipt := _receipt()):
        return "not installed"
    return "installed" if set(receipt.values()) == {_digest(_sources())} else out_of_date("vscode")
