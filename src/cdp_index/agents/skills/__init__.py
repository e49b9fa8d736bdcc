"""Procedures for agents, and their scripts."""
