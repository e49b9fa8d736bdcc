"""The same work on cdp-index and on its peers. `benchmarks/side_by_side.py` runs it."""
