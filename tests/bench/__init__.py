"""The benchmark: `python -m tests.bench --help`. It needs Linux, and npm for the peers."""
