"""Answers questions: each function takes an up-to-date context and returns a wire type."""
