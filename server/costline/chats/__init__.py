"""Puts sessions together as chats, and finds the chat that a target names."""
