"""Converting a `.katalyst/` folder into the collections and scopes of `knowledge.json`."""
