"""Checks and inspectors. They see items' metadata and bodies, never a backend or a sidecar."""
