"""The knowledge graph: what people recorded, and what is derived from the other records."""
