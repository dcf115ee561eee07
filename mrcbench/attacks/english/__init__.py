"""Rules of English that turn a question into a sentence about something else."""
