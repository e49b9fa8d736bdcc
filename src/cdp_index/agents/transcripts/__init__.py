"""Opt-in, local search over what was said in this repository's agent sessions."""
