"""One run of one contender, in a fresh process under caps on time and memory.

On Linux a child's peak memory starts from its parent's, so this side of the benchmark imports no numpy.
"""

import json
import os
import resource
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from cases import Case

MIB = 2**20
Run = dict[str, Any]  # job, its cpu time, process, peak and answer; or a problem and its detail


class Caps(NamedTuple):
    seconds: float
    mib: int


def command_line(group: str, case: Case, contender: str, scratch: str, again: bool) -> list[str]:
    if isinstance(line := case.contenders[contender], str):
        program, *arguments = (word.format(out=scratch) for word in line.split())
        return [str(Path(sysconfig.get_path("scripts"), program)), *arguments]
    script = str(Path(__file__).with_name("contender.py"))
    return [sys.executable, script, group, case.name, contender, *["again"] * again]


def warm_memory(mib: float) -> None:
    """Use and free so much memory, so that each contender finds it in the same state.

    A virtual machine may hand idle memory back to its host, and whoever touches it next waits far longer.
    """
    script = Path(__file__).with_name("warm_memory.py")
    subprocess.run([sys.executable, "-S", script, str(round(mib))], check=True)


def run_once(group: str, case: Case, contender: str, folder: Path, caps: Caps, again: bool) -> Run:
    def cap_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (caps.mib * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(
                command_line(group, case, contender, scratch, again),
                cwd=folder,
                env=os.environ | {"TMPDIR": scratch},
                stdout=subprocess.DEVNULL,
                stderr=errors,
                preexec_fn=cap_memory,
            )
        except FileNotFoundError as error:
            return {"problem": "not installed", "detail": str(error)}
        timer = threading.Timer(caps.seconds, child.kill)
        timer.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            timer.cancel()
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if status:
            errors.seek(0)
            detail = errors.read().strip()
            problem = f"over {caps.seconds:g} s" if seconds >= caps.seconds else problem_in(detail)
            return {"problem": problem, "detail": detail[-500:]}
        written = Path(scratch, "figures.json")
        whole = {"job": seconds, "cpu": usage.ru_utime + usage.ru_stime, "answer": None}
        figures = json.loads(written.read_text()) if written.exists() else whole
    return figures | {
        "process": seconds,
        "peak": usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024),
    }


def problem_in(errors: str) -> str:
    if "ModuleNotFoundError" in errors:
        return "not installed"
    return "out of memory" if "MemoryError" in errors or "memory allocation" in errors else "failed"
