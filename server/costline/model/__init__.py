"""Calls, totals and session trees: plain data and pure functions that know no agent and do no I/O."""
