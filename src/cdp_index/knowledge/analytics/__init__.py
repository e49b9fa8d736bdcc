"""Metrics: observations of a value over a period, and their trends."""
