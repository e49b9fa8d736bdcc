"""The outside world: models and services."""
