"""Inspectors count what is there and give no verdict. They see only items and lists of files."""
