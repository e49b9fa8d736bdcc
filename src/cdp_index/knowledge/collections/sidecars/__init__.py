"""Read-only sources of more fields for a Markdown collection's items."""
