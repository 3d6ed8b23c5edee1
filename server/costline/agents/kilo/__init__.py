"""Kilo CLI, which stores its sessions as OpenCode 1 does."""
