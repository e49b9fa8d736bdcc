"""Reading by time, folder and link, with no query."""
