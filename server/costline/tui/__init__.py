"""The terminal app and the demo: ordinary clients of `costline serve`."""
