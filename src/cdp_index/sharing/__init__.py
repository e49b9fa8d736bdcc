"""What leaves the repository: exports, reports and hosted copies."""
