"""Cloudflare D1: its REST API, and hosted copies in it."""
