"""The results as Markdown, with the worst ratios first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from cases import COMPAT, OURS, SIZES, Case, is_ours, sized
from standings import MEASURES, Standing

MOST_GROWTH = 12
Measured = list[tuple[Case, dict[str, Standing]]]


def number(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.0f}" if value >= 99.5 else f"{value:#.2g}".rstrip(".")


def times(ratio: float) -> str:
    return number(ratio) and f"{number(ratio)}\N{MULTIPLICATION SIGN}"


def pair(standing: Standing, ours: str, measure: str) -> str:
    """Our figure, then the best peer's. Times are in milliseconds."""
    figures = (standing.figure(name, measure) for name in (ours, standing.best_peer(measure)))
    texts = [number(figure * (1 if measure == "peak" else 1000)) for figure in figures]
    return " / ".join(filter(None, [standing.problem(ours) or texts[0], texts[1]]))


def growth(by_size: dict[str, Standing], ours: str, measure: str) -> float:
    return by_size["x10"].figure(ours, measure) / by_size["usual"].figure(ours, measure)


def growths(by_size: dict[str, Standing], ours: str) -> str:
    return ", ".join(filter(None, (times(growth(by_size, ours, measure)) for measure in ("job", "peak"))))


def lowest_speed_up(by_size: dict[str, Standing], ours: str) -> float:
    ratios = (standing.speed_up(ours) for standing in by_size.values())
    return min((ratio for ratio in ratios if not math.isnan(ratio)), default=math.inf)


def own_entries(measured: Measured) -> list[tuple[str, Case, dict[str, Standing], str]]:
    """A title for each case and contender of ours, by the lowest speed-up and then by the highest growth."""
    entries = [
        (f"`{case.name}`" + " by `compat`" * (ours == COMPAT), case, by_size, ours)
        for case, by_size in measured
        for ours in filter(is_ours, case.contenders)
    ]

    def rank(entry: tuple[str, Case, dict[str, Standing], str]) -> tuple[float, float]:
        grown = growth(*entry[2:], "job")
        return lowest_speed_up(*entry[2:]), 0 if math.isnan(grown) else -grown

    return sorted(entries, key=rank)


def table(title: str, header: dict[str, str], rows: Iterable[list[str]]) -> list[str]:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return (
        [f"### {title}", "", f"| {' | '.join(header)} |", f"|{'|'.join(header.values())}|", *lines, ""]
        if lines
        else []
    )


def race_table(measured: Measured, inputs: dict[str, str]) -> list[str]:
    header = {"Workload": "---", "Images / objects / predictions": "--:", "Job, ms": "--:", "Speed-up": "--:"}
    header |= {
        "Process, ms": "--:",
        "Peak, MiB": "--:",
        "`compat`": "--:",
        "Growth": "--:",
        "Fastest peer": "---",
    }
    rows = []
    for case, by_size in measured:
        for size in (size for size in SIZES if by_size[size].runs):
            standing = by_size[size]
            job, process, peak = (pair(standing, OURS, measure) for measure in MEASURES)
            ours, compat = (times(standing.speed_up(name)) for name in (OURS, COMPAT))
            grown = growths(by_size, OURS) if size == "x10" else ""
            name, holds = f"`{sized(case.name, size)}`", inputs[sized(case.workload, size)]
            rows.append([name, holds, job, ours, process, peak, compat, grown, standing.best_peer() or ""])
    return table("From files to summary metrics", header, rows)


def feature_table(measured: Measured) -> list[str]:
    header = {
        "Case": "---",
        "Workload": "---",
        "Small, ms": "--:",
        "Usual, ms": "--:",
        "Ten times, ms": "--:",
    }
    header |= {"Lowest speed-up": "--:", "Usual peak, MiB": "--:", "Growth": "--:", "Fastest peer": "---"}
    rows = []
    for title, case, by_size, ours in own_entries(measured):
        lowest, usual = lowest_speed_up(by_size, ours), by_size["usual"]
        jobs = (pair(by_size[size], ours, "job") for size in SIZES)
        peer = usual.best_peer() or by_size["small"].best_peer() or ""
        speed_up = times(lowest) if lowest < math.inf else ""
        rows.append(
            [
                title,
                f"`{case.workload}`",
                *jobs,
                speed_up,
                pair(usual, ours, "peak"),
                growths(by_size, ours),
                peer,
            ]
        )
    return table("Every other feature", header, rows)


def unfinished_peers(measured: Measured) -> list[str]:
    places = defaultdict(list)
    for case, by_size in measured:
        for peer in (name for name in case.contenders if not is_ours(name)):
            size = next((size for size in SIZES if by_size[size].problem(peer)), None)
            if size and by_size[size].problem(peer) != "skipped":
                places[peer, by_size[size].problem(peer)].append(f"`{sized(case.name, size)}`")
    rows = ([*key, ", ".join(names)] for key, names in sorted(places.items()))
    return table(
        "Where a peer did not finish", dict.fromkeys(["Peer", "Outcome", "From this size on"], "---"), rows
    )


def markdown(measured: dict[str, Measured], results: dict[str, Any]) -> str:
    others = [entry for group, entries in measured.items() if group != "race" for entry in entries]
    race = measured.get("race", [])
    lines = [f"Seed {results['seed']}. {results['machine']}.", ""]
    lines += race_table(race, results["inputs"]) + feature_table(others) + unfinished_peers(race + others)
    return "\n".join(lines)


def faults(measured: Measured) -> Iterator[str]:
    """Our runs that did not finish, and answers that differ."""
    for case, by_size in measured:
        for size, standing in by_size.items():
            name = sized(case.name, size)
            yield from (f"{name}: {text}" for text in standing.disagreements(case))
            for ours in filter(standing.problem, filter(is_ours, standing.runs)):
                yield f"{name}: {ours} {standing.problem(ours)}. {standing.runs[ours][-1]['detail']}"


def shortfalls(measured: Measured) -> Iterator[str]:
    """Where a peer is faster, or ten times the input costs too much more."""
    for title, _, by_size, ours in own_entries(measured):
        for size, standing in by_size.items():
            if standing.speed_up(ours) < 1:
                yield f"{title}, {size}: {pair(standing, ours, 'job')} ms beside {standing.best_peer()}"
        for measure, noun in [("job", "time"), ("peak", "memory")]:
            if growth(by_size, ours, measure) > MOST_GROWTH:
                yield f"{title}: {times(growth(by_size, ours, measure))} the {noun} for ten times the input"
