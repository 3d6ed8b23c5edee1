"""Turns sessions' sources into rows in the ledger, each call once."""
