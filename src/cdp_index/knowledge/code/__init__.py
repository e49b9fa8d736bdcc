"""Source code: its definitions, its imports and the index of both."""
