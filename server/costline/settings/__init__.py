"""Where costline keeps its own files, and what the user has configured."""
