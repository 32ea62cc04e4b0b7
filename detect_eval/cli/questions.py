"""What the commands that ask one question of an evaluation share: slices, thresholds and headings."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import detect_eval as de
from detect_eval.cli.options import number_list
from detect_eval.cli.signatures import Option
from detect_eval.cli.terminal import print_json, print_table
from detect_eval.errors import InputError, show
from detect_eval.output import printable

Label = Annotated[str | None, Option(help="One class, by name or id. By default, all.")]
Beta = Annotated[float, Option(help="How many times as much recall weighs as precision in F-beta.")]
Floor = Annotated[float | None, Option(help="Leave out the predictions under this score. By default, none.")]


@dataclass(frozen=True)
class Part:
    where: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Only the images with this attribute. May be repeated."),
    ] = None
    image_ids: Annotated[
        str | None, Option(metavar="1,2,3", help="Only these images, by id or file name.")
    ] = None
    size: Annotated[
        str | None, Option(metavar="0,256", help="Only objects of this area, in square pixels.")
    ] = None

    def of(self, result: "de.Evaluation") -> "de.Evaluation":
        if not self.where and self.image_ids is None and self.size is None:
            return result
        where: dict[str, list[str]] = {}
        for condition in self.where or []:
            attribute, equals, value = condition.partition("=")
            if not equals:
                raise InputError(f"--where takes KEY=VALUE, such as lighting=dusk, not {show(condition)}.")
            where.setdefault(attribute, []).append(value)
        images = None if self.image_ids is None else [id_.strip() for id_ in self.image_ids.split(",")]
        return result.slice(images, where=where, size=number_list(self.size, float, "--size"))


@dataclass(frozen=True)
class Thresholds:
    """Where counts are taken."""

    iou: float
    score: float | None
    score_is_best_f1: bool = False

    @classmethod
    def choose(
        cls, result: "de.Evaluation", iou: float, score: float | None, label: str | None = None
    ) -> "Thresholds":
        """The user's score, or else the one with the best F1."""
        if score is not None:
            return cls(iou, score)
        best = result.best_threshold(iou=iou, label=label)
        return cls(iou, best.score if best.reached else None, True)

    def text(self, result: "de.Evaluation") -> str:
        from detect_eval.metrics.operating_points import threshold_text
        from detect_eval.summary import overlap_name

        overlap = f"{overlap_name(result.task)} {self.iou:g}"
        if self.score is None or not self.score_is_best_f1:
            return f"{overlap} and {threshold_text(self.score)}"
        return f"{overlap} and {threshold_text(self.score, result.predictions)} (the best F1 on this data)"


def with_rates(counts: "de.Counts", beta: float) -> dict[str, Any]:
    rates = ("precision", "recall", "jaccard", "accuracy", "specificity", "fpr")
    return (
        asdict(counts) | {name: getattr(counts, name) for name in rates} | {"f_score": counts.f_score(beta)}
    )


def describe(counts: "de.Counts", beta: float) -> dict[str, Any]:
    """The counts with every rate, and the same for a detector that always says yes or always no."""

    baselines = {"always_yes": counts.always_yes, "always_no": counts.always_no}
    return with_rates(counts, beta) | {
        name: with_rates(case, beta) for name, case in baselines.items() if case
    }


def class_table(result: "de.Evaluation", at: Thresholds, beta: float) -> "de.Table":
    return de.Table(result.per_class.columns | result.class_counts(at.iou, at.score, beta).columns)


def count_columns(beta: float) -> dict[str, str]:
    rates = {"precision": "precision", "recall": "recall", "f_score": f"F{beta:g}"}
    return {"tp": "TP", "fp": "FP", "fn": "FN"} | rates


def of_class(label: str | None) -> str:
    return "all classes" if label is None else f"class {printable(label)}"


def print_answer(result: "de.Evaluation", answer: Mapping[str, Any]) -> None:
    """As JSON, with the notices and settings that every answer carries."""
    rules = result.protocol
    settings = {"task": result.task, "protocol": rules.name, "iou": rules.iou, "max_dets": rules.max_dets}
    print_json(
        {**answer, "notices": result.notices, "settings": settings | {"slice": str(result.subset) or None}}
    )


def print_heading(result: "de.Evaluation", question: str) -> None:
    summary = result.summary
    print(*summary.heading, *summary.notice_lines, "", question, "", sep="\n")


def print_rows(columns: Mapping[str, str], rows: Iterable[Mapping[str, Any]]) -> None:
    """`columns` maps the rows' keys to their titles. A score is printed whole, so that it can be used."""

    def cell(row: Mapping[str, Any], key: str) -> Any:
        value = row.get(key)
        return str(value).replace("nan", "-") if key == "score" and value is not None else value

    print_table(list(columns.values()), ([cell(row, key) for key in columns] for row in rows))
