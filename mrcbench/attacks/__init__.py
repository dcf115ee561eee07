"""Attacks, the edits they return, and their registry."""
