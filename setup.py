"""Compiles the kernels. Everything else about the package is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# The checked build tests every index, and AddressSanitizer tests every pointer.
CHECKED = os.environ.get("DETECT_EVAL_CHECKED") == "1"
SANITIZER = ["-fsanitize=address"] if CHECKED else []
# Fused multiply-adds would change the last bit of an IoU, and with it a match at the threshold.
FLAGS = (
    ["/fp:precise"] if sys.platform == "win32" else ["-O1" if CHECKED else "-O3", "-ffp-contract=off", "-g0"]
)

BUILD = "build/checked" if CHECKED else "build"
# Cython's own support code, compiled once and not into every kernel. It also enters sys.modules
# under its last name alone, so that name must be unique.
SHARED = "detect_eval.kernels._detect_eval_cython"

sources = {
    ".".join(path.with_suffix("").parts): [path.as_posix()]
    for path in sorted(Path("detect_eval/kernels").glob("[!_]*.py"))
}
kernels = [
    Extension(name, files, extra_compile_args=FLAGS + SANITIZER, extra_link_args=SANITIZER)
    for name, files in (sources | {SHARED: []}).items()
]
setup(
    ext_modules=cythonize(
        kernels,
        build_dir=f"{BUILD}/cython",
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
)
