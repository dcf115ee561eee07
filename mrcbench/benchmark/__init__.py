"""Suites, sets, the runner, metrics, statistics and the run format."""
