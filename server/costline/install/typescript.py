"""The clients that an agent runs as TypeScript. Each is installed as one folder, with the modules that they share."""

from pathlib import Path

from costline.install.agent import json_bytes, own_folder
from costline.install.files import Files, client_dir, client_files, files_in, server_command

_SERVER = "costline-server.json"


def client_folder(folder: Path) -> Path:
    """Raises UserError if it holds somebody else's files."""
    return own_folder(folder, _SERVER)


def with_shared_files(name: str) -> Files:
    own = client_files(name, {_SERVER: json_bytes({"command": server_command()})})
    files = files_in(client_dir("shared")) | own
    return {path: content.replace(b'from "../shared/', b'from "./') for path, content in files.items()}
