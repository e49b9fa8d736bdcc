"""The Cloudflare Worker: its modules in `src`, and what `publish d1 --init` adds to them."""
