"""Speed benchmarks. Each runs mrcbench and its peers side by side: `python -m perf.NAME`."""
