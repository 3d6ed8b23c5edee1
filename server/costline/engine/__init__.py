"""Brings chats up to date from their files, the ledger and the price table. Shared by the server and the commands."""
