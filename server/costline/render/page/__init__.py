"""HTML pages that need nothing else: one for a chat and its subagents, and one for a period."""
