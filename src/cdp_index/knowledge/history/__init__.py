"""Commits as items, and what they say of a path or a line."""
