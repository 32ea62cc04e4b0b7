"""Time every feature on generated data, at three sizes, beside the peers that have it.

Every case runs once. The time that is left goes to repetitions, the quickest cases first. results.json and
tables.md in the output folder are written again after each case. The exit status is 1 if a run of ours did
not finish or two answers differ.
"""

import argparse
import json
import os
import platform
import secrets
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from importlib import import_module, metadata
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import tables
from cases import GROUPS, SIZES, Case, is_ours, sized
from processes import MIB, Caps, run_once, warm_memory
from standings import Standing

CASES = {group: import_module(f"cases.{group}").CASES for group in GROUPS}
PATIENCE = 3  # seconds, for a run of a peer that has been outrun
MARGINS = {"small": 3, "usual": 2}  # by which another peer must lead, as short runs are noisier


class Heat(NamedTuple):
    """One case at one size."""

    group: str
    case: Case
    size: str

    @property
    def name(self) -> str:
        return sized(self.case.name, self.size)

    @property
    def workload(self) -> str:
        return sized(self.case.workload, self.size)


def parse_options() -> argparse.Namespace:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // MIB
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add(
        "names", nargs="*", default=["*"], help="cases or groups, such as coco, coco-x10, readers or 'draw-*'"
    )
    add("--list", action="store_true", help="name the groups and their cases")
    add("--size", action="append", choices=SIZES, help="repeatable; by default all")
    add("--seed", type=int, help="by default a fresh one, or that of --data")
    add("--data", type=Path, metavar="FOLDER", help="keep the generated input here, and reuse what is there")
    add("--generate-only", action="store_true", help="fill --data, and measure nothing")
    add("--out", type=Path, metavar="FOLDER", default=Path("benchmark-output"))
    add("--add", action="store_true", help="keep the other cases' results that --out holds")
    add("--runs", type=int, default=7, help="the most runs of a contender (default: %(default)s)")
    add("--minutes", type=float, default=30, help="the time to fill with repetitions (default: %(default)s)")
    add("--timeout", type=float, default=90, metavar="SECONDS", help="for one run (default: %(default)s)")
    add("--memory", type=int, default=memory // 2, metavar="MIB", help="for one run (default: half of all)")
    add("--again", action="store_true", help="time each job's second run in its process, with all loaded")
    add("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.generate_only and not options.data:
        parser.error("--generate-only needs --data.")
    return options


def pick(patterns: list[str], sizes: list[str]) -> list[Heat]:
    """From small to large, so that each size shows which peers are worth running at the next."""
    heats = [Heat(g, case, size) for size in SIZES for g in GROUPS for case in CASES[g] if size in case.sizes]

    def matches(heat: Heat, pattern: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in (heat.group, heat.case.name, heat.name))

    if unknown := [pattern for pattern in patterns if not any(matches(heat, pattern) for heat in heats)]:
        sys.exit(f"No case or group is called {unknown[0]}. --list names them.")
    return [heat for heat in heats if heat.size in sizes and any(matches(heat, each) for each in patterns)]


def seed_of(data: Path, wanted: int | None) -> int:
    note = data / "seed"
    if not note.exists():
        data.mkdir(parents=True, exist_ok=True)
        note.write_text(str(secrets.randbelow(10**6) if wanted is None else wanted))
    if wanted not in (None, seed := int(note.read_text())):
        sys.exit(f"{data} holds data of seed {seed}. Give another folder for seed {wanted}.")
    return seed


def generate(heats: list[Heat], data: Path, seed: int) -> dict[str, str]:
    """Write the workloads that are missing, and say what each holds."""

    def write(heat: Heat) -> str:
        folder = data / heat.workload
        if not folder.exists():
            print(f"Generating {heat.workload}", flush=True)
            with tempfile.TemporaryDirectory(dir=data) as scratch:
                draft, script = Path(scratch, "draft"), Path(__file__).with_name("workloads.py")
                arguments = [heat.case.workload, draft, f"--seed={seed}", f"--times={SIZES[heat.size]}"]
                (draft / "holds").write_bytes(subprocess.check_output([sys.executable, script, *arguments]))
                draft.rename(folder)
        return (folder / "holds").read_text().strip()

    distinct = {heat.workload: heat for heat in heats}
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # each may take several GiB
        return dict(zip(distinct, pool.map(write, distinct.values()), strict=True))


def read_through(folder: Path) -> None:
    """Bring the files into the system's cache, or the first contender alone would wait for the disk."""
    block = bytearray(MIB)
    for root, _, names in os.walk(folder):
        for name in names:
            with Path(root, name).open("rb", buffering=0) as file:
                while file.readinto(block):
                    pass


def machine() -> str:
    tools = sorted({name for cases in CASES.values() for case in cases for name in case.contenders})
    installed = {tool: next(iter(metadata.distributions(name=tool)), None) for tool in tools}
    versions = ", ".join(f"{tool} {found.version}" for tool, found in installed.items() if found)
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"{system}, Python {platform.python_version()}, {versions}"


class Benchmark:
    def __init__(self, options: argparse.Namespace, data: Path, seed: int, inputs: dict[str, str]) -> None:
        self.options, self.data, self.path = options, data, options.out / "results.json"
        earlier = json.loads(self.path.read_text()) if options.add and self.path.exists() else {}
        if earlier.get("seed", seed) != seed:
            sys.exit(f"{self.path} is of seed {earlier['seed']}. Give that seed, or leave out --add.")
        self.runs, self.cached_workload = earlier.get("runs", {}), ""
        inputs = earlier.get("inputs", {}) | inputs
        self.results = {"seed": seed, "machine": machine(), "inputs": inputs, "runs": self.runs}

    def standing(self, case: Case, size: str) -> Standing:
        return Standing(self.runs.get(sized(case.name, size), {}))

    def reason_to_skip(self, heat: Heat, peer: str) -> str | None:
        """Judged by the size before."""
        if heat.size == "small":
            return None
        smaller = list(SIZES)[list(SIZES).index(heat.size) - 1]
        before = self.standing(heat.case, smaller)
        expected = before.figure(peer) * SIZES[heat.size] / SIZES[smaller]
        patience = PATIENCE if before.is_outrun(peer, MARGINS[smaller]) else self.options.timeout / 3
        if before.problem(peer) or expected > patience:
            return f"{before.problem(peer) or 'too slow'} at the size {smaller}"
        return None

    def expected_peak(self, heat: Heat, contender: str) -> float:
        """In MiB: as at this size so far, else in proportion to the size before, else a guess."""
        known = [size for size in SIZES if SIZES[size] <= SIZES[heat.size]][-2:]
        for size in reversed(known):
            if (peak := self.standing(heat.case, size).figure(contender, "peak")) > 0:
                return min(peak * min(SIZES[heat.size] / SIZES[size], 10), self.options.memory / 2)
        return 512

    def measure(self, heat: Heat, first: bool) -> float:
        """Give each contender a turn, and return how long that took."""
        start, caps = time.perf_counter(), Caps(self.options.timeout, self.options.memory)
        if first:
            self.runs[heat.name] = {}
        if heat.workload != self.cached_workload:
            read_through(self.data / heat.workload)
            self.cached_workload = heat.workload
        standing = self.standing(heat.case, heat.size)
        for name in heat.case.contenders:
            if not is_ours(name):
                if self.options.no_peers:
                    continue
                if first and (reason := self.reason_to_skip(heat, name)):
                    standing.runs[name] = [{"problem": "skipped", "detail": reason}]
                if not first and standing.is_outrun(name) and standing.figure(name, "process") > PATIENCE:
                    continue
            if not standing.problem(name):
                warm_memory(1.5 * self.expected_peak(heat, name))
                run = run_once(
                    heat.group, heat.case, name, self.data / heat.workload, caps, self.options.again
                )
                standing.runs.setdefault(name, []).append(run)
        print(f"{heat.name:30} {standing}", flush=True)
        self.save()
        return time.perf_counter() - start

    def measured(self) -> dict[str, tables.Measured]:
        groups = defaultdict(list)
        for group, cases in CASES.items():
            for case in cases:
                by_size = {size: self.standing(case, size) for size in SIZES}
                if any(standing.runs for standing in by_size.values()):
                    groups[group].append((case, by_size))
        return groups

    def save(self) -> None:
        self.options.out.mkdir(parents=True, exist_ok=True)
        texts = {
            self.path.name: json.dumps(self.results),
            "tables.md": tables.markdown(self.measured(), self.results),
        }
        for name, text in texts.items():
            draft = self.options.out / f".{name}"
            draft.write_text(text, "utf-8")
            draft.replace(self.options.out / name)

    def run(self, heats: list[Heat]) -> None:
        deadline = time.perf_counter() + 60 * self.options.minutes
        seconds = [self.measure(heat, first=True) for heat in heats]
        turns = sorted(
            (took * turn, at) for at, took in enumerate(seconds) for turn in range(1, self.options.runs)
        )
        left, spent = deadline - time.perf_counter(), accumulate(seconds[at] for _, at in turns)
        # A case's turns follow one another, so that its files are read through only once more.
        for at in sorted(at for (_, at), total in zip(turns, spent, strict=True) if total < left):
            self.measure(heats[at], first=False)


def main(scratch: Path) -> int:
    options = parse_options()
    if options.list:
        print(
            *(f"{group}: {' '.join(case.name for case in cases)}" for group, cases in CASES.items()), sep="\n"
        )
        return 0
    heats, data = pick(options.names, options.size or list(SIZES)), options.data or scratch
    seed = seed_of(data, options.seed)
    print(f"Seed {seed}", flush=True)
    inputs = generate(heats, data, seed)
    if options.generate_only:
        return 0
    benchmark = Benchmark(options, data, seed, inputs)
    benchmark.run(heats)
    measured = [entry for entries in benchmark.measured().values() for entry in entries]
    faults = list(tables.faults(measured))
    for title, lines in {
        "Short of the goals, worst first": list(tables.shortfalls(measured)),
        "Faults": faults,
    }.items():
        print(f"\n{title}:", *(lines or ["none"]), sep="\n  ")
    print(f"\nThe tables for seed {seed} are in {options.out / 'tables.md'}")
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(main(Path(folder)))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The output folder has what was measured.")
