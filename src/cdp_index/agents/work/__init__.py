"""Tasks, sessions, handoffs, transcripts and skills."""
