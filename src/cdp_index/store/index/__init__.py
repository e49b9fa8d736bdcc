"""The SQLite index, and the catch-up that keeps it a function of the files."""
