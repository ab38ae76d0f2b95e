"""Immutable descriptions of a problem: losses, penalties, quantities and constraints."""
