"""Arranges a comparison in tables: the models, their differences, and both for each class."""

from math import isnan
from string import ascii_lowercase
from typing import TYPE_CHECKING

from detect_eval.comparison.results import Difference, p_text
from detect_eval.comparison.sheets import Cell, Sheet
from detect_eval.comparison.weighted import LOWER_IS_BETTER
from detect_eval.errors import plural
from detect_eval.metrics.operating_points import score_text, threshold_text

if TYPE_CHECKING:
    from detect_eval.comparison.paired import Comparison


def comparison_sheets(comparison: "Comparison", metrics: list[str], per_class: bool) -> list[Sheet]:
    layout = _Layout(comparison)
    if per_class:
        sheets = [sheet for metric in metrics for sheet in layout.classes(metric)]
    else:
        sheets = layout.overall(metrics)
    return sheets if comparison.pairs else sheets[::2]


class _Layout:
    def __init__(self, comparison: "Comparison") -> None:
        self.of = comparison
        names = comparison.names
        letters = (
            ascii_lowercase if len(names) <= len(ascii_lowercase) else map(str, range(1, len(names) + 1))
        )
        self.keys = dict(zip(names, letters, strict=False))
        self.alpha = round(1 - comparison.bootstrap.confidence, 12)
        self.titles = [f"({key}) {name}" for name, key in self.keys.items()] if comparison.pairs else names
        self.pair_titles = [f"{a} vs {b}" for a, b in comparison.pairs]

    def overall(self, metrics: list[str]) -> list[Sheet]:
        headings = [self.of.headings[metric] for metric in metrics]
        family = plural(len(self.of.pairs), "pair")
        models = zip(*(self._model_cells(metric, None) for metric in metrics), strict=True)
        pairs = zip(*(self._pair_cells(metric, None) for metric in metrics), strict=True)
        return [
            Sheet(
                "Model",
                headings,
                list(zip(self.titles, models, strict=False)),
                self._models_caption("Detection results", metrics, family),
            ),
            Sheet(
                "Pair",
                headings,
                list(zip(self.pair_titles, pairs, strict=False)),
                self._pairs_caption("Differences", metrics, family),
            ),
        ]

    def classes(self, metric: str) -> list[Sheet]:
        subject, family = f"{self.of.headings[metric]} for each class", "all pairs and classes"
        models = [(label, self._model_cells(metric, label)) for label in self.of.labels]
        pairs = [(label, self._pair_cells(metric, label)) for label in self.of.labels]
        return [
            Sheet("Class", self.titles, models, self._models_caption(subject, [metric], family)),
            Sheet(
                "Class",
                self.pair_titles,
                pairs,
                self._pairs_caption(f"Differences in {subject}", [metric], family),
            ),
        ]

    def _model_cells(self, metric: str, label: str | None) -> list[Cell]:
        of, sign = self.of, -1 if metric in LOWER_IS_BETTER else 1
        beaten: dict[str, list[str]] = {name: [] for name in of.names}
        for pair in of.pairs:
            difference = of.difference(*pair, metric, label)
            if difference.p_value < self.alpha:
                winner, loser = pair if sign * difference.value > 0 else pair[::-1]
                beaten[winner].append(self.keys[loser])
        intervals = {name: of.interval(name, metric, label) for name in of.names}
        best = max(
            (sign * entry.value for entry in intervals.values() if not isnan(entry.value)), default=None
        )
        cells = []
        for name, interval in intervals.items():
            value, below = interval.text()
            if not isnan(std := of.runs(name, metric, label).std):
                value += f" ± {std:.3f}"
            is_best = len(intervals) > 1 and sign * interval.value == best
            cells.append(Cell(value, below, ",".join(beaten[name]), is_best))
        return cells

    def _pair_cells(self, metric: str, label: str | None) -> list[Cell]:
        return [self._pair_cell(self.of.difference(*pair, metric, label)) for pair in self.of.pairs]

    def _pair_cell(self, difference: Difference) -> Cell:
        (value, below), p = difference.text("+"), difference.p_value
        if not isnan(p):
            below += (f"p {p_text(p, equals='= ')}",)
        return Cell(value, below, "*" if p < self.alpha else "")

    def _caption(self, subject: str, metrics: list[str], *more: str) -> str:
        of = self.of
        threshold = (
            f"the score threshold with each model's best {of.headings['f_score']}, chosen on this same data "
            f"({'; '.join(map(self._thresholds, of.names))})"
            if of.score is None
            else threshold_text(of.score)
        )
        sentences = f"{subject}.", of.rules_text(of.data), of.rates_text(metrics, threshold), *more
        return " ".join(filter(None, sentences))

    def _thresholds(self, name: str) -> str:
        model = self.of.models[name]
        scores = (
            "none" if score is None else score_text(score, run.predictions)
            for score, run in zip(model.scores, model.runs, strict=True)
        )
        return f"{name}: {', '.join(scores)}"

    def _models_caption(self, subject: str, metrics: list[str], family: str) -> str:
        marks = (
            "A value is marked with the models that it is significantly better than "
            f"(paired, p < {self.alpha:g} after Holm's correction over {family})."
        )
        runs = [
            f"{len(model.runs)} of {name}" for name, model in self.of.models.items() if len(model.runs) > 1
        ]
        spread = (
            f"± is the standard deviation over training runs ({', '.join(runs)}), "
            "which intervals and p-values do not include."
        )
        return self._caption(subject, metrics, marks if self.of.pairs else "", spread if runs else "")

    def _pairs_caption(self, subject: str, metrics: list[str], family: str) -> str:
        marks = f"Holm's correction over {family} applies to p, not to intervals; * marks p < {self.alpha:g}."
        return self._caption(f"{subject}, the first model minus the second", metrics, marks)
