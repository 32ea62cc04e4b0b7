"""Tries each stated limit just below it and just past it, in a process with capped memory and CPU time.

    python scripts/stress/limits.py [NAME...] [--quick]

Below a limit the input must be scored, and past it refused. Without --quick, it also fails where Ctrl-C
would have to wait for over a second of CPU time. Linux only.
"""

import argparse
import json
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

from limit_cases import CASES, USUAL_GIB, Case

import detect_eval as de

MOST_SECONDS, MOST_SECONDS_TO_REFUSE, LONGEST_STEP = 120, 10, 1
ROW = "{outcome:>9}{seconds:>7.1f}{peak:>6}  {step}"


def attempt(case: Case, value: Any, folder: Path, seconds: int, patience: float) -> dict[str, Any]:
    """Runs in the capped process. Making the input does not count."""
    de.set_threads(1)
    job = case.prepare(value, folder)
    start = latest = time.process_time()
    longest, place = 0.0, ""

    def note_step(signal_number: int, frame: Any) -> None:
        nonlocal latest, longest, place
        if (step := time.process_time() - latest) > longest and frame:
            longest, place = step, f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
        latest += step

    resource.setrlimit(resource.RLIMIT_DATA, (case.gib << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(start) + seconds,) * 2)
    signal.signal(signal.SIGPROF, note_step)  # like Ctrl-C, it is handled only between steps
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        _ = job()  # freeing the result is no part of the job
        outcome, message = "scored", ""
    except de.InputError as error:
        outcome, message = "refused", str(error).replace(f"{folder}/", "")
    except Exception:
        outcome, message = "failed", traceback.format_exc(-2)
    signal.setitimer(signal.ITIMER_PROF, 0)
    step = f"{longest:.1f}" + f" {place}" * (longest > 0.5)
    if longest > patience:
        outcome, message = "slow", f"Ctrl-C would wait at {place}."
    return {"outcome": outcome, "message": message, "seconds": time.process_time() - start, "step": step}


def capped(case: Case, value: Any, seconds: int, patience: float) -> tuple[dict[str, Any], int]:
    """What happened, and the peak of memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, ".report")
        if not (child := os.fork()):
            try:
                report.write_text(json.dumps(attempt(case, value, Path(folder), seconds, patience)))
            except Exception:
                traceback.print_exc()
            os._exit(0)
        _, status, usage = os.wait4(child, 0)
        killed = {"outcome": "killed", "message": f"status {status}", "seconds": usage.ru_utime, "step": ""}
        return json.loads(report.read_text()) if report.exists() else killed, usage.ru_maxrss >> 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--quick", action="store_true", help="leave out what takes seconds")
    parser.add_argument("--seconds", type=int, default=MOST_SECONDS, help="the cap on CPU time")
    arguments = parser.parse_args()
    failures = 0
    print(f"{'limit':<22}{'value':>20}{'outcome':>9}{'CPU s':>7}{'MiB':>6}  longest step, s", flush=True)
    for name in arguments.names or CASES:
        case = CASES[name]
        if arguments.quick and case.gib > USUAL_GIB:
            continue
        trials = [] if case.below is None or (case.is_slow and arguments.quick) else [(case.below, "scored")]
        for value, wanted in trials + [(case.past, "refused")] * (case.past is not None):
            is_long = wanted == "scored" or case.gib > USUAL_GIB
            seconds = arguments.seconds if is_long else MOST_SECONDS_TO_REFUSE
            found, peak = capped(case, value, seconds, seconds if arguments.quick else LONGEST_STEP)
            print(f"{name:<22}{value:>20}" + ROW.format(peak=peak, **found))
            if found["outcome"] != wanted or (wanted == "refused" and case.wording not in found["message"]):
                failures += 1
                print(f"    FAILED: {found['message']}")
            sys.stdout.flush()
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
