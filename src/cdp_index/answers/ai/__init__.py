"""Optional AI: a model proposes, and what it says is checked against its source."""
