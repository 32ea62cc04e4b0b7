"""Keeps .venv in step with the checkout, for the scripts beside this file. Standard library only."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments: object, cwd: Path = ROOT) -> None:
    """Run the environment's Python, and stop with its status if it fails."""
    if status := subprocess.call([PYTHON, *map(str, arguments)], cwd=cwd):
        sys.exit(status)


def prepare(*extras: str) -> None:
    """Create the environment, and install again if the dependencies or a kernel changed."""
    if sys.version_info < (3, 11):  # noqa: UP036  # any Python may start these scripts
        sys.exit("detect_eval needs Python 3.11 or later.")
    if not _succeeds("import pip"):
        venv.create(VENV, with_pip=True, clear=True, symlinks=os.name != "nt")
    stamp = VENV / "installed"
    fingerprint, *installed = stamp.read_text().split() if stamp.exists() else [""]
    if fingerprint == _fingerprint() and set(extras) <= set(installed):
        return
    wanted = sorted({*extras, *installed})
    print("Installing into .venv and compiling the kernels. This takes a minute or two.", flush=True)
    run("-m", "pip", "install", "--quiet", "--editable", f".[{','.join(wanted)}]" if wanted else ".")
    if not _succeeds("import cv2"):  # servers lack the libGL that the default build links to
        run("-m", "pip", "install", "--quiet", "--force-reinstall", "--no-deps", "opencv-python-headless")
    stamp.write_text(" ".join([_fingerprint(), *wanted]))


def _succeeds(code: str) -> bool:
    return (
        PYTHON.exists()
        and not subprocess.run([PYTHON, "-c", code], capture_output=True, check=False).returncode
    )


def _fingerprint() -> str:
    """Covers the compiled files too, so that one built from other sources counts as stale."""
    kernels = sorted(path for path in (ROOT / "detect_eval" / "kernels").iterdir() if path.is_file())
    digest = hashlib.sha256(str(ROOT).encode())
    for path in [ROOT / "pyproject.toml", ROOT / "setup.py", *kernels]:
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()
