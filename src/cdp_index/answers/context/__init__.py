"""Context packs: what an agent should know before it starts, within a token budget."""
