"""The options and output that `compare` and `gap` share."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.overwriting import refuse_overwriting
from detect_eval.cli.signatures import Option
from detect_eval.cli.terminal import print_json
from detect_eval.errors import InputError, show
from detect_eval.output import printable

if TYPE_CHECKING:
    from detect_eval.comparison.results import Results

PRINTED_STYLES = ("text", "markdown", "latex", "csv")


@dataclass(frozen=True)
class Resampling:
    resamples: Annotated[int, Option(help="How often the images are drawn again.")] = 1000
    seed: Annotated[int, Option(help="The same seed gives the same answer.")] = 0
    confidence: Annotated[float, Option(help="The level of the intervals.")] = 0.95
    group_by: Annotated[
        str | None,
        Option(
            metavar="KEY", help="Resample together the images that share this attribute, such as video_id."
        ),
    ] = None
    group_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="Or those whose file names give the same match, as with '^[^_]+'."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """For `compare` and `gap`. Checked now, so that a bad option fails before any file is read."""
        from detect_eval.comparison.bootstrap import Bootstrap

        if self.group_by is not None and self.group_pattern is not None:
            raise InputError("Give either --group-by or --group-pattern, not both.")
        try:
            groups = self.group_by if self.group_pattern is None else re.compile(self.group_pattern)
        except re.error as error:
            raise InputError(
                f"--group-pattern {show(self.group_pattern)} is no regular expression: {error}."
            ) from None
        return vars(Bootstrap(self.resamples, self.seed, self.confidence)) | {"groups": groups}


@dataclass(frozen=True)
class Tables:
    metrics: Annotated[
        str | None,
        Option(
            metavar="AP,F1", help="Any of AP, AP50, AR, precision, recall, F1, AUC, LAMR and so on, or all."
        ),
    ] = None
    per_class: Annotated[bool, Option(help="Give a row to each class.")] = False
    table: Annotated[str, Option(help=f"Print as {', '.join(PRINTED_STYLES)}.")] = "text"
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also write .tex, .md, .html, .txt, .csv or .json. May be repeated."),
    ] = None

    def check(self, inputs: Inputs, sources: Sequence[str]) -> None:
        from detect_eval.comparison.results import style_of

        if self.table not in PRINTED_STYLES:
            raise InputError(f"--table must be one of {', '.join(PRINTED_STYLES)}, not {show(self.table)}.")
        for path in self.out or []:
            style_of(path)
            refuse_overwriting(path, inputs, sources)

    def deliver(self, results: "Results", as_json: bool, extra: dict[str, Any] | None = None) -> None:
        results.chosen_metrics(self.metrics)  # an unknown name fails before any file is written
        for path in self.out or []:
            results.save(path, self.metrics, per_class=self.per_class)
        if as_json:
            print_json(results.to_dict() | (extra or {}))
        elif self.table == "text":
            print(results.to_text(self.metrics, per_class=self.per_class))
        else:
            print(results.render(self.table, self.metrics, self.per_class))
            for notice in results.notices:
                print(f"Notice: {printable(notice)}", file=sys.stderr)
