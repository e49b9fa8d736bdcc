"""Atoms: statements with provenance, evidence and history."""
