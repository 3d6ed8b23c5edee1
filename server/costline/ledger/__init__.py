"""Checkpoints and history in SQLite, and small shared files for what must work without it."""
