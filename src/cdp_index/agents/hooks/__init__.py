"""What an agent is told at each event of its session."""
