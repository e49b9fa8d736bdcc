"""Markdown and other prose as items, passages and links."""
