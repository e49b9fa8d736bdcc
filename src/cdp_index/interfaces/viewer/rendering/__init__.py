"""Markdown as its own tool shows it, in HTML that is safe to send."""
