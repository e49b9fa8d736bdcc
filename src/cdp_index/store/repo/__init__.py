"""Where a repository, its projects and its settings are."""
