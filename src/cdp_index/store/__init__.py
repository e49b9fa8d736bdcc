"""Where things are kept: the repository, record files, the index and its vectors."""
