"""The kinds of check that settings can name, one module for each family."""
