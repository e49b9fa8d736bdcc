"""Linked repositories."""
