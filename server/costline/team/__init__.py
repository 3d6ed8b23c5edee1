"""One total for several machines, in a PostgreSQL database that they share. Only `sync` and `--team` import it."""
