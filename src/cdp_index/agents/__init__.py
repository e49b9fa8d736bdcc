"""Working with coding agents: their hosts, hooks, tasks, skills and transcripts."""
