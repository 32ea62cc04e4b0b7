"""Runs Python on kernels with bounds checks and AddressSanitizer. Needs gcc and the `packaging` extra.

    python scripts/stress/checked.py scripts/stress/fuzz_parsers.py json --seconds 600
    python scripts/stress/checked.py -m pytest --capture=sys tests/stress

The package is built under build/checked. The kernels that the checkout uses stay as they are.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PACKAGE = ROOT / "build" / "checked" / "package"


def build() -> None:
    for copy in PACKAGE.rglob("*.py"):  # its source may have been deleted
        copy.unlink()
    command = [sys.executable, "setup.py", "--quiet", "build", "--build-lib", PACKAGE]
    environment = os.environ | {"DETECT_EVAL_CHECKED": "1"}
    built = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if built.returncode:
        sys.exit(built.stdout + built.stderr)


def library(name: str) -> str:
    return subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build()
    environment = os.environ | {
        "DETECT_EVAL_CHECKED": "1",
        "PYTHONPATH": os.pathsep.join([str(PACKAGE), str(HERE)]),
        "PYTHONSAFEPATH": "1",  # or the checkout's package would come first
        "PYTHONMALLOC": "malloc",  # Python's own pools hide overruns
        # Python frees little at exit, and noting where each block came from takes half the time.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:allocator_may_return_null=1",
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so.6')}",
    }
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
