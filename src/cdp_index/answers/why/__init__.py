"""`why`: what bears on a path, a line or a symbol."""
