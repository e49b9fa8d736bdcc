"""Sets of files whose fields are read as data."""
