"""Kilo CLI runs OpenCode's plugin."""

from costline.agents.kilo.agent import KiloAgent
from costline.install.opencode import PluginInstaller


def install(force: bool) -> list[str]:
    return PluginInstaller(KiloAgent).install()


def uninstall() -> list[str]:
    return PluginInstaller(KiloAgent).uninstall()


def state() -> str:
    return PluginInstaller(KiloAgent).state()
