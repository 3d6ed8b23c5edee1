"""The dated price table, the user's overrides and the price of one call."""
