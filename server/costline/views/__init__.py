"""What clients see: wire structs, text, charts and HTML."""
