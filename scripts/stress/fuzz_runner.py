"""Runs seeded cases, and counts their outcomes. Anything but a result or an InputError is a failure."""

import argparse
import faulthandler
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import detect_eval as de
from detect_eval.kernels.factorize import recode

Case = Callable[[random.Random, Path], None]
"""Makes one input, in the folder if it needs files, and asserts what it can about the result."""

LONGEST_CASE_SECONDS = 120
OUTCOMES = "results", "refusals", "failures"


def has_checked_kernels() -> bool:
    """Reads one place past a view of a longer array, which is harmless without bounds checks."""
    try:
        recode(np.ones(1, np.int32), np.zeros(2, np.int32)[:1], np.empty(1, np.int32))
    except IndexError:
        return True
    return False


def run_case(case: Case, seed: int, folder: Path) -> BaseException | None:
    swallowed: list[BaseException] = []
    # A kernel that runs without the GIL cannot raise its failed bounds check.
    sys.unraisablehook = lambda report: swallowed.append(report.exc_value)
    faulthandler.dump_traceback_later(LONGEST_CASE_SECONDS, exit=True)
    try:
        case(random.Random(seed), folder)
    except Exception as error:
        swallowed.append(error)
    finally:
        faulthandler.cancel_dump_traceback_later()
    return swallowed[0] if swallowed else None


def main(description: str, targets: Mapping[str, Callable[[], Case]]) -> int:
    """`targets` makes each kind of case on demand."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(targets)}; by default all")
    parser.add_argument("--seed", type=int, default=0, help="of each target's first case")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, shared among the targets")
    parser.add_argument("--cases", type=int, help="for each target, in place of --seconds")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - targets.keys():
        parser.error(f"unknown: {', '.join(unknown)}. Choose from {', '.join(targets)}.")
    names = arguments.targets or list(targets)
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="pycocotools")
    warnings.filterwarnings("ignore", "the matrix subclass")
    faulthandler.enable()
    print(f"Kernels {'with' if has_checked_kernels() else 'WITHOUT'} bounds checks.")

    rows, reported = [], set()
    with tempfile.TemporaryDirectory(prefix="fuzz-") as folder:
        print(f"After a crash or a hang, {folder}/case names the case.", flush=True)
        with Path(folder, "case").open("wb", buffering=0) as latest:
            for name in names:
                case, counts, start = targets[name](), Counter[str](), time.process_time()
                while (
                    time.process_time() - start < arguments.seconds / len(names)
                    if arguments.cases is None
                    else counts.total() < arguments.cases
                ):
                    seed = arguments.seed + counts.total()
                    repeat = f"{name} --seed {seed} --cases 1"
                    latest.seek(0)
                    latest.write(f"{repeat:<79}\n".encode())
                    error = run_case(case, seed, Path(folder, name))
                    outcome = OUTCOMES[0 if error is None else 1 if isinstance(error, de.InputError) else 2]
                    counts[outcome] += 1
                    if outcome == "failures":
                        place = name, type(error), *map(tuple, traceback.extract_tb(error.__traceback__)[-1:])
                        if place not in reported:
                            reported.add(place)
                            print(repeat, "".join(traceback.format_exception(error, limit=-4)), sep="\n")
                rows.append([name, round(time.process_time() - start), counts.total()])
                rows[-1] += [counts[outcome] for outcome in OUTCOMES]

    for name, *cells in [["target", "CPU seconds", "cases", *OUTCOMES], *rows]:
        print(f"{name:<14}" + "".join(f"{cell:>12}" for cell in cells))
    return int(bool(reported))
