"""Where costline keeps its own files, and how folders are compared."""

import os


def home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~"), *parts)


def from_environment(variable: str) -> str | None:
    value = os.environ.get(variable)
    return os.path.expanduser(value) if value else None


def xdg_folder(variable: str, *default: str) -> str:
    # The XDG specification says to ignore a relative path.
    value = os.environ.get(variable, "")
    return value if os.path.isabs(value) else home(*default)


def config_dir() -> str:
    return os.path.join(xdg_folder("XDG_CONFIG_HOME", ".config"), "costline")


def state_dir() -> str:
    return os.path.join(xdg_folder("XDG_STATE_HOME", ".local", "state"), "costline")


def config_file() -> str:
    return os.path.join(config_dir(), "config.toml")


def prices_file() -> str:
    return os.path.join(config_dir(), "prices.toml")


def updated_prices_file() -> str:
    """Where `costline prices --update` keeps its table."""
    return os.path.join(config_dir(), "updated-prices")


def is_within(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def up_to_repository(folder: str) -> list[str]:
    """The folder and those above it, as far as its repository's root. Outside a repository, the folder alone."""
    folders = [folder]
    while not os.path.exists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            return [folder]
        folders.append(parent)
    return folders


def real_path(path: str) -> str:
    try:
        return os.path.realpath(path)
    except ValueError:  # A path from a session file can hold a null character.
        return os.devnull


def spellings(folder: str) -> set[str]:
    """An agent records a folder as its shell spelt it, which may be through a link, or for another system."""
    return {folder, real_path(folder)} if os.path.isabs(folder) else {folder}


def local_path(name: str) -> str:
    """An absolute path, from one that may be relative, begin with `~` or be a `file://` URL."""
    if name.startswith("file://"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        name = url2pathname(urlsplit(name).path)
    return os.path.abspath(os.path.expanduser(name))
