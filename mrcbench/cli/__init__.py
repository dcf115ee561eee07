"""Commands: each parses its arguments, calls the API and prints."""
