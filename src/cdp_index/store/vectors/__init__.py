"""Embeddings: the outbox, the cache and the nearest-neighbour index."""
