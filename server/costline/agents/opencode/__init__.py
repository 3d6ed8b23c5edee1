"""OpenCode: the SQLite database of versions 1 and 2, and the JSON files that came before it."""
