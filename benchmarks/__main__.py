"""`python -m benchmarks [NAME...]` runs each benchmark in a process of its own."""

import subprocess
import sys

from benchmarks.timing import SHARED

NAMES = (
    *(
        "networks",
        "peers",
        "loading",
        "language",
        "counting",
        "logic",
        "toolbox",
        "ponds",
        "score",
        "decide",
        "analysis",
        "classify",
    ),
    *("study", "page", "features", "streaming", "structure", "uai", "causes", "streams", "baum_welch"),
    "processes",
)

if __name__ == "__main__":
    if not SHARED.is_dir():
        sys.exit(f"The benchmarks read public networks from {SHARED}; see docs/benchmarks.md.")
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
