"""Markdown files as searchable items."""
