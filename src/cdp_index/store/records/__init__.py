"""What may be stored, how it is written, and who may read it."""
