"""What the runs of one case at one size add up to."""

import math
from statistics import median
from typing import NamedTuple

from cases import Case, is_ours
from processes import Run

MEASURES = ("job", "process", "peak")


class Standing(NamedTuple):
    """The runs of each contender."""

    runs: dict[str, list[Run]]

    def problem(self, contender: str) -> str | None:
        return next((run["problem"] for run in self.runs.get(contender, []) if "problem" in run), None)

    def figure(self, contender: str | None, measure: str = "job") -> float:
        """The median, or NaN."""
        if not self.runs.get(contender) or self.problem(contender):
            return math.nan
        return median(run[measure] for run in self.runs[contender])

    def best_peer(self, measure: str = "job") -> str | None:
        finished = [name for name in self.runs if not is_ours(name) and not self.problem(name)]
        return min(finished, key=lambda name: self.figure(name, measure), default=None)

    def speed_up(self, contender: str) -> float:
        return self.figure(self.best_peer()) / self.figure(contender)

    def is_outrun(self, peer: str, margin: float = 2) -> bool:
        """Whether more runs of a peer would say little: another is clearly faster, or we are by far."""
        ours = self.figure(next(iter(self.runs), None))
        return self.figure(peer) > min(margin * self.figure(self.best_peer()), 10 * ours)

    def __str__(self) -> str:
        def outcome(name: str) -> str:
            return self.problem(name) or f"{self.figure(name):.4f} s (CPU {self.figure(name, 'cpu'):.4f})"

        return ", ".join(f"{name} {outcome(name)}" for name in self.runs)

    def disagreements(self, case: Case) -> list[str]:
        """Each answer that is not the first contender's."""
        answers = [(name, run.get("answer")) for name, runs in self.runs.items() for run in runs]
        given = [(name, answer) for name, answer in dict.fromkeys(answers) if answer is not None]
        return [
            f"{name} answers {answer!r}, and {given[0][0]} {given[0][1]!r}"
            for name, answer in given[1:]
            if not math.isclose(answer, given[0][1], rel_tol=1e-12, abs_tol=case.tolerance)
        ]
