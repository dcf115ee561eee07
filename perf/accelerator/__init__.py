"""Whether a device gives the CPU's results, and how fast: `python -m perf.accelerator`. It needs no network."""
