"""Kilo CLI is read with no client."""


def install(force: bool) -> list[str]:
    return []


def uninstall() -> list[str]:
    return []


def state() -> str:
    return "not installed"
