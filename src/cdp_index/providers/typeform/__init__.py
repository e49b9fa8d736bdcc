"""Typeform: its API, its payloads and its downloads."""
