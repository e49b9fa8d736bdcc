"""Looking after the whole knowledge base: build, status and doctor."""
