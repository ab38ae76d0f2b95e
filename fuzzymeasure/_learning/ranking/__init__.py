"""Utilities that are learned from a ranking, together with a measure that reproduces it."""
