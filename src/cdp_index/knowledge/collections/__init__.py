"""Sets of files or rows whose fields are read as data, checked and edited. See README.md."""
