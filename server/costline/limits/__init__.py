"""Caps, spend per period, plan windows and context windows."""
