"""Compiled loops, in Cython's pure-Python mode. They trust their callers and validate nothing."""

from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

_folder = Path(__file__).parent
if not any((_folder / f"assign{suffix}").exists() for suffix in EXTENSION_SUFFIXES):
    raise ImportError(
        f"The kernels in {_folder} are not compiled for this Python. "
        "Run `pip install -e .` in the checkout, or start Python outside it to use an installed copy."
    )
