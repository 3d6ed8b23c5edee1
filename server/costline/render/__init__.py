"""Turns wire types into text, terminal frames, HTML and CSV. It reads no file and knows no chat."""
