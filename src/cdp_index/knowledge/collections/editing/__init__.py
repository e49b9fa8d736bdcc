"""Listing, changing and fixing the items of collections."""
