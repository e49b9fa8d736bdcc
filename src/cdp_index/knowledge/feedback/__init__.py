"""User feedback: responses, their triage, and their way into the repository."""
