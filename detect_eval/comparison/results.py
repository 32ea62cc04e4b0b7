"""What a comparison and a gap share: looking values up by name, and writing them out."""

import csv
import io
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import isnan
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from detect_eval.comparison import cautions
from detect_eval.comparison.bootstrap import Bootstrap
from detect_eval.comparison.sheets import Sheet, with_page_breaks
from detect_eval.comparison.units import Units
from detect_eval.comparison.weighted import AT_THRESHOLD, POOLED
from detect_eval.csv_files import inert
from detect_eval.dataset import Floats, Id
from detect_eval.errors import InputError, choose, show
from detect_eval.evaluation import Evaluation
from detect_eval.lookup import find_class
from detect_eval.output import plain, printable, replacing
from detect_eval.summary import overlap_name, thresholds_text
from detect_eval.table import Table, html_text

Metrics: TypeAlias = str | Iterable[str] | None
"""Names of metrics, or "all". By default AP, AP50, AP75, AR and F-beta, or for each class AP alone."""

STYLES: dict[str, Callable[[Sheet], str]] = {
    "text": Sheet.text,
    "markdown": Sheet.markdown,
    "latex": Sheet.latex,
    "html": Sheet.html,
}
EXTENSIONS = {
    ".txt": "text",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".csv": "csv",
    ".json": "json",
}


@dataclass(frozen=True)
class Interval:
    """A value and its confidence interval, whose ends are NaN where there is too little data for one."""

    value: float
    low: float
    high: float

    def text(self, sign: str = "") -> tuple[str, tuple[str, ...]]:
        """The value, and the interval if there is one. With sign "+", positive numbers show theirs."""
        value, low, high = (f"{number:{sign}z.3f}" for number in (self.value, self.low, self.high))
        return "-" if isnan(self.value) else value, () if isnan(self.low) else (f"[{low}, {high}]",)


@dataclass(frozen=True)
class Difference(Interval):
    p_value: float
    """After Holm's correction over the metric's pairs, or for a class, over its pairs in all classes."""
    unadjusted_p_value: float
    """The one that agrees with the interval."""


@dataclass(frozen=True)
class Runs:
    mean: float
    std: float
    """The sample standard deviation. NaN for a single run."""
    values: tuple[float, ...]


class Results(ABC):
    units_with_objects: int
    """The images or groups that the intervals rest on. Of two splits, the smaller number."""

    def __init__(
        self, example: Evaluation, labels: list[str], iou: float, beta: float, bootstrap: Bootstrap
    ) -> None:
        self.task, self.protocol = example.task, example.protocol
        self.iou, self.beta, self.bootstrap = iou, beta, bootstrap
        self.labels = labels
        """The classes that have objects."""
        self._classes, self._columns = example.truth.classes, {label: at for at, label in enumerate(labels)}
        headings = "Precision", "Recall", f"F{beta:g}", "ROC AUC", "LAMR"
        self.headings = {name: name for name in example.metrics} | dict(zip(POOLED, headings, strict=True))
        self.metrics = list(self.headings)
        self._aliases = {
            alias.lower(): key for key, heading in self.headings.items() for alias in (key, heading)
        }
        self._aliases |= {"auc": "roc_auc", "ar": self._headline_recall}
        self.notices: list[str] = []

    @property
    def resamples(self) -> int:
        return self.bootstrap.resamples

    @property
    def settings(self) -> dict[str, Any]:
        rules = {"task": self.task, "protocol": self.protocol.name, "iou": self.protocol.iou}
        rates = {"max_dets": self.protocol.max_dets, "rate_iou": self.iou, "beta": float(self.beta)}
        return rules | rates | asdict(self.bootstrap)

    @abstractmethod
    def sheets(self, metrics: Metrics = None, per_class: bool = False) -> list[Sheet]: ...

    @abstractmethod
    def table(self) -> Table:
        """Every number, one a row. The label is None for the overall values."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def to_text(self, metrics: Metrics = None, *, per_class: bool = False) -> str:
        notices = [f"Notice: {printable(notice)}" for notice in self.notices]
        return "\n\n".join(
            [self.render("text", metrics, per_class), *(["\n".join(notices)] if notices else [])]
        )

    def to_markdown(self, metrics: Metrics = None, *, per_class: bool = False) -> str:
        return self.render("markdown", metrics, per_class)

    def to_latex(self, metrics: Metrics = None, *, per_class: bool = False) -> str:
        r"""Tables that need \usepackage{booktabs}."""
        return self.render("latex", metrics, per_class)

    def to_html(self, metrics: Metrics = None, *, per_class: bool = False) -> str:
        return self.render("html", metrics, per_class)

    def to_json(self) -> str:
        return json.dumps({"format": 1} | plain(self.to_dict()), indent=2, allow_nan=False)

    def to_csv(self) -> str:
        """`table()`, with the protocol, resamples and seed in columns, since CSV has no caption."""
        table, text = self.table(), io.StringIO()
        stated = {
            name: self.settings[name] for name in ("protocol", "task", "resamples", "seed", "confidence")
        }
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*table.columns, *stated])
        for row in plain(table):
            cells = *row.values(), *stated.values()
            writer.writerow(inert(printable(cell)) if isinstance(cell, str) else cell for cell in cells)
        return text.getvalue().rstrip("\n")

    def save(self, path: str | os.PathLike[str], metrics: Metrics = None, *, per_class: bool = False) -> None:
        """Write .tex, .md, .html, .txt, .csv or .json. The last two hold every number."""
        style = style_of(path)
        text = self.render(style, metrics, per_class)
        with replacing(path) as temporary:
            # Spreadsheets and browsers need the byte order mark to read UTF-8.
            temporary.write_text(text + "\n", "utf-8-sig" if style in ("csv", "html") else "utf-8")

    def render(self, style: str, metrics: Metrics, per_class: bool) -> str:
        if style in ("csv", "json"):
            return self.to_csv() if style == "csv" else self.to_json()
        text = "\n\n".join(map(choose(STYLES, style, "style"), self.sheets(metrics, per_class)))
        return with_page_breaks(text) if style == "latex" else text

    def explained(self, sheet: Sheet, noun: str) -> Sheet:
        """With a caption that accounts for whatever its cells lack."""
        cells = (cell for _, row in sheet.rows for cell in row)
        more = cautions.in_caption(cells, self.units_with_objects, noun)
        return replace(sheet, caption=f"{sheet.caption} {more}".rstrip())

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html() + "".join(f"<p>Notice: {html_text(notice)}</p>" for notice in self.notices)

    def metric_named(self, name: str) -> str:
        """The key of a metric, given that or its heading in any case: "f1" is "f_score"."""
        if not isinstance(name, str) or name.lower() not in self._aliases:
            raise InputError(f"A metric must be one of {', '.join(self.metrics)}, not {show(name)}.")
        return self._aliases[name.lower()]

    def _at(self, metric: str, label: Id | None) -> tuple[slice, int, int]:
        """Where a value lies in an array of (anything, metrics, classes with objects + 1)."""
        row = self.metrics.index(self.metric_named(metric))
        if label is None:
            return slice(None), row, -1
        is_listed = isinstance(label, str) and label in self._columns
        name = label if is_listed else self._classes.labels[find_class(self._classes, label)]
        if name not in self._columns:
            raise InputError(f"The class {show(label)} has no objects in the ground truth, so no metrics.")
        return slice(None), row, self._columns[str(name)]

    @property
    def _headline_recall(self) -> str:
        return "AR" if "AR" in self.metrics else f"AR{self.protocol.max_dets[-1]}"

    def chosen_metrics(self, metrics: Metrics, per_class: bool = False) -> list[str]:
        if metrics is None:
            thresholds = {round(100 * iou, 6) for iou in self.protocol.iou}
            single = [f"AP{iou}" for iou in (50, 75) if iou in thresholds and len(thresholds) > 1]
            return ["AP"] if per_class else ["AP", *single, self._headline_recall, "f_score"]
        names = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else list(metrics)
        return self.metrics if names == ["all"] else list(dict.fromkeys(map(self.metric_named, names)))

    def rules_text(self, data: str) -> str:
        rules = self.protocol
        return (
            f"Protocol {rules.name}, task {self.task}, {overlap_name(self.task)} "
            f"{thresholds_text(rules.iou)}, {rules.cap_text}; {data}. Brackets give {self.bootstrap}."
        )

    def rates_text(self, metrics: Sequence[str], threshold: str) -> str:
        """Where the metrics of a single IoU and score were taken, if any is shown."""
        sentences = []
        for names, where in [(POOLED[:3], f" and {threshold}"), (POOLED[3:], "")]:
            if shown := [self.headings[name] for name in names if name in metrics]:
                sentences.append(f"{', '.join(shown)}: at {overlap_name(self.task)} {self.iou:g}{where}.")
        if "log_average_miss_rate" in metrics:
            sentences.append(cautions.about_miss_rate(self.units_with_objects))
        return " ".join(filter(None, sentences))

    def long_table(self, keys: Mapping[str, Sequence[Any]], values: Mapping[str, Floats]) -> Table:
        """From arrays of (keys, metrics, classes + 1), with the overall value before its classes."""
        shape = next(iter(values.values())).shape
        key, metric, label = np.indices(shape).reshape(3, -1)
        return Table(
            {name: np.array(column, object)[key] for name, column in keys.items()}
            | {"metric": np.array(self.metrics, object)[metric]}
            | {"label": np.array([None, *self.labels], object)[label]}
            | {name: np.roll(array, 1, axis=-1).ravel() for name, array in values.items()}
        )


def p_text(p_value: float, equals: str = "") -> str:
    return "-" if isnan(p_value) else "< 0.001" if p_value < 0.001 else f"{equals}{p_value:.3f}"


def with_threshold(table: Table, origin: str) -> Table:
    """Says in each row that depends on a score threshold where that came from."""
    threshold = np.where(np.isin(table["metric"], AT_THRESHOLD), origin, np.array(None))
    return Table({**table.columns, "threshold": threshold})


def data_text(result: Evaluation, units: Units) -> str:
    return f"{units} ({slice_})" if (slice_ := str(result.subset)) else str(units)


def style_of(path: str | os.PathLike[str]) -> str:
    return choose(EXTENSIONS, Path(path).suffix.lower(), f"The extension of {show(os.fspath(path))}")
