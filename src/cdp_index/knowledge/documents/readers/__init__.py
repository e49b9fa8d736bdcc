"""One small reader for each format other than Markdown. None opens another file."""
