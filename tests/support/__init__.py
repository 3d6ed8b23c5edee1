"""What tests and benchmarks share: a protocol client, the recordings and synthetic homes."""
