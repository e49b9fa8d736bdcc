"""The same work on cdp-index and on three peers. `benchmarks/side_by_side.py` runs it."""
