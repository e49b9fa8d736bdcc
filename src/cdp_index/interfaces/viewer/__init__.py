"""The web pages of `cdp-index view`."""
