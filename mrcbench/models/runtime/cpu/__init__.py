"""What makes models fast on a CPU."""
