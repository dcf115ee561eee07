"""Every benchmark in turn, each in a process of its own: `python -m perf [NAME]...`."""

import subprocess
import sys

BENCHMARKS = ["commands", "span_reading", "language_models", "endpoint", "edits", "writing", "searching", "training"]
BENCHMARKS += ["comparing", "scaling", "open_questions", "precision_guard", "feeding"]

failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    failed += [name] * bool(subprocess.run([sys.executable, "-m", f"perf.{name}"]).returncode)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
