"""The options that say how to read and score the inputs, shared by every command that evaluates."""

from dataclasses import dataclass
from typing import Annotated, Any

import detect_eval as de
from detect_eval.cli.options import number_list
from detect_eval.cli.reading import FormatOptions, ImageOptions, TruthOptions
from detect_eval.cli.signatures import Option
from detect_eval.protocols import PROTOCOLS, TASK_NAMES


@dataclass(frozen=True)
class Inputs(TruthOptions, FormatOptions, ImageOptions):
    """The options without a prefix describe the predictions."""

    task: Annotated[str | None, Option(help=f"What overlaps: {', '.join(TASK_NAMES)}. By default bbox.")] = (
        None
    )
    protocol: Annotated[str, Option(help=f"Whose rules apply: {', '.join(PROTOCOLS)}.")] = "coco"
    iou: Annotated[
        str | None,
        Option(
            metavar="0.5,0.75",
            help="IoU thresholds for AP and AR, in place of the protocol's. Counts use the first.",
        ),
    ] = None
    max_dets: Annotated[
        str | None,
        Option(metavar="1,10,100", help="Caps in place of the protocol's. AP uses the largest."),
    ] = None
    sigmas: Annotated[
        str | None,
        Option(metavar="0.026,...", help="For keypoints, each joint's tolerance. By default COCO's."),
    ] = None
    threads: Annotated[int | None, Option(help="By default one a core, at most 8.")] = None

    def __post_init__(self) -> None:
        de.set_threads(self.threads)

    @property
    def rules(self) -> dict[str, Any]:
        """Keywords for `evaluate`."""
        return {
            "task": self.task,
            "protocol": self.protocol,
            "iou": number_list(self.iou, float, "--iou"),
            "max_dets": number_list(self.max_dets, int, "--max-dets"),
            "sigmas": number_list(self.sigmas, float, "--sigmas"),
        }

    @property
    def chosen_task(self) -> str:
        """The task, which the protocol may imply."""
        from detect_eval.pipeline import rules_for

        rules = self.rules
        return rules_for(self.task, self.protocol, rules["iou"], rules["max_dets"])[0]

    @property
    def first_iou(self) -> float:
        """The threshold for whatever needs a single one."""
        return float((self.rules["iou"] or [0.5])[0])

    def read_truth(self, path: str, keep_bad_images: bool | None = None) -> "de.Dataset":
        return de.read(
            path,
            task=self.chosen_task,
            role="truth",
            keep_bad_images=keep_bad_images,
            **self.format_keywords("truth_"),
            **self.image_keywords(),
        )

    def read_predictions(self, path: str, truth: "de.Dataset | None" = None) -> "de.Dataset":
        """The truth's image sizes help to tell the layout of text rows."""
        return de.read(path, task=self.chosen_task, role="predictions", truth=truth, **self.format_keywords())

    def evaluate(self, truth: "str | de.Dataset", predictions: str) -> "de.Evaluation":
        """Pass what `read_truth` returned to score several models on one reading of the truth."""
        rules = self.rules
        truth = self.read_truth(truth) if isinstance(truth, str) else truth
        return de.evaluate(truth, self.read_predictions(predictions, truth), **rules)
