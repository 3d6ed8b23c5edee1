"""Pi and the agents built on it, with pi-subagents, tintinweb's extension of that name, or the bundled example."""
