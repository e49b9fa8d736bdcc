"""The stores of items. ../README.md has the conventions for a new one."""
