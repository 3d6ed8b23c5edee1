"""Pi, with the pi-subagents extension or the bundled example one."""
