"""Ways in. Each parses its input, calls the API and renders the result."""
