"""Taking text back out of the knowledge base."""
