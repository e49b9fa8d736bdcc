"""Setting up agent hosts, undoing that, and verifying it."""
