"""Decoders from a file's text to JSON-safe values."""
