"""Answering questions: search, context packs, `why`, browsing and optional AI."""
