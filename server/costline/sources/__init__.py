"""Where a session is stored (JSON lines, a JSON document or SQLite), and events that say it has changed."""
