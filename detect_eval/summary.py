"""The headline metrics as plain text and for notebooks."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from detect_eval.errors import plural
from detect_eval.matching import Outcomes
from detect_eval.output import printable
from detect_eval.protocols import Protocol
from detect_eval.structs import struct
from detect_eval.table import Table, html_text, rate_text


def overlap_name(task: str) -> str:
    return "OKS" if task == "keypoints" else "IoU"


def thresholds_text(thresholds: Sequence[float]) -> str:
    steps = {round(high - low, 9) for low, high in pairwise(thresholds)}
    if len(thresholds) > 3 and len(steps) == 1:
        return f"{thresholds[0]:g} to {thresholds[-1]:g} in steps of {steps.pop():g}"
    return ", ".join(f"{threshold:g}" for threshold in thresholds)


@struct
class Summary:
    outcomes: Outcomes
    task: str
    protocol: Protocol
    subset: str
    metrics: Mapping[str, float]
    notices: Sequence[str]

    @property
    def heading(self) -> list[str]:
        """What was evaluated, and by which rules."""
        truth, counted = self.outcomes.truth, self.outcomes.counted
        crowds, objects = int((truth.is_crowd & ~counted).sum()), int(counted.sum())
        uncounted = {"crowd": crowds, "ignored object": len(truth) - objects - crowds}
        totals = [
            plural(len(truth.images), "image"),
            plural(len(truth.classes), "class"),
            plural(objects, "object"),
            *(plural(count, noun) for noun, count in uncounted.items() if count),
            plural(len(self.outcomes.predictions), "prediction"),
        ]
        lines = [f"Protocol {self.protocol.name}, task {self.task}: {', '.join(totals)}"]
        return [*lines, f"Slice: {printable(self.subset)}"] if self.subset else lines

    @property
    def notice_lines(self) -> list[str]:
        return [f"Notice: {printable(notice)}" for notice in self.notices]

    def _rules(self) -> str:
        return f"{overlap_name(self.task)} {thresholds_text(self.protocol.iou)}; {self.protocol.cap_text}"

    def _families(self) -> list[dict[str, float]]:
        return [
            {name: value for name, value in self.metrics.items() if name.startswith(family)}
            for family in ("AP", "AR")
        ]

    def text(self) -> str:
        lines = [*self.heading, self._rules()]
        for family in self._families():
            widths = [max(len(name), 6) + 2 for name in family]
            lines.append("")
            for row in (family, map(rate_text, family.values())):
                lines.append("".join(text.rjust(width) for text, width in zip(row, widths, strict=True)))
        return "\n".join([*lines, "", *self.notice_lines] if self.notices else lines)

    def html(self, per_class: Table) -> str:
        heading = "<br>".join(map(html_text, [*self.heading, self._rules()]))
        tables = [Table({name: [value] for name, value in family.items()}) for family in self._families()]
        return (
            f"<div><p>{heading}</p>{''.join(table._repr_html_() for table in tables)}"
            + "".join(f"<p>{html_text(line)}</p>" for line in self.notice_lines)
            + f"<details><summary>Each class</summary>{per_class._repr_html_()}</details></div>"
        )
