import sys
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.models import named_models
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.process import SOME_IMAGES_FAILED
from detect_eval.cli.questions import Thresholds
from detect_eval.cli.signatures import Argument, Option
from detect_eval.cli.terminal import print_error, print_json, print_table
from detect_eval.errors import InputError, plural, show, show_some
from detect_eval.output import printable

if TYPE_CHECKING:
    from detect_eval import Dataset, Evaluation
    from detect_eval.visual.overlay.batch import Written
    from detect_eval.visual.overlay.scene import Scenes

MOST_LISTED = 20
ERRORS = "localization, classification, both, duplicate, background, missed"


@dataclass(frozen=True)
class Wanted:
    worst: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Only the N images with most errors, numbered worst first."),
    ] = None
    label: Annotated[str | None, Option(metavar="CLASS", help="Only images with this class.")] = None
    error: Annotated[
        str | None,
        Option(
            metavar="TYPE",
            help=f"Only images with this error: {ERRORS}, or unlabelled (likely label mistakes).",
        ),
    ] = None
    cell: Annotated[
        tuple[str, str] | None,
        Option(metavar="TRUE PREDICTED", help="Only images in this cell of the confusion matrix."),
    ] = None
    image_id: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this image, by id or file name. Repeatable.")
    ] = None


def run(
    truth: Truth,
    predictions: Predictions,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the pictures.")],
    inputs: Inputs,
    wanted: Wanted,
    other: Annotated[
        str | None, Argument(metavar="[OTHER]", help="A second detector's output, drawn side by side.")
    ] = None,
    score: Score = None,
    sheets: Annotated[
        bool, Option(help="Instead of whole images, a sheet of crops for each error type.")
    ] = False,
    size: Annotated[int | None, Option(metavar="PIXELS", help="Scale the longer side to this.")] = None,
    labels: Annotated[bool, Option("--labels/--no-labels", help="Whether boxes get labels.")] = True,
    legend: Annotated[str | None, Option(metavar="PLACE", help="inside, below or none.")] = None,
    png: Annotated[bool, Option(help="Write PNG, whatever the source is.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw each image with its hits, false alarms and misses."""
    from detect_eval.visual.overlay import batch
    from detect_eval.visual.overlay.examples import Choice
    from detect_eval.visual.overlay.labels import undrawable_classes
    from detect_eval.visual.overlay.picture import Look
    from detect_eval.visual.overlay.scene import scenes_of

    if inputs.images is None:
        raise InputError("draw needs --images, the folder of the images.")
    if sheets and (other or wanted.image_id or size or legend or not labels):
        raise InputError(
            "--sheets takes one model, and none of --image-id, --size, --legend and --no-labels."
        )
    look = Look(size, labels, legend or ("below" if other else "inside"))
    choice = Choice(wanted.label, wanted.error, wanted.cell)
    results, left_out = _evaluated(inputs, truth, named_models([predictions, *filter(None, [other])]))
    models = {
        name: scenes_of(result, inputs.first_iou, "best" if score is None else score)
        for name, result in results.items()
    }
    first = next(iter(models.values()))
    writer = batch.Writer(inputs.images, out, first.images)
    if sheets:
        written = writer.sheets(first, choice, wanted.worst)
    else:
        only = None if wanted.image_id is None else [first.find(id_) for id_ in wanted.image_id]
        written = writer.pictures(models, choice, look, only=only, worst=wanted.worst, as_png=png)

    notices = []
    if left_out:
        notices.append("Images that are missing or damaged were left out of the scores too.")
        written.problems.extend(left_out)
    if unnamed := undrawable_classes(first.truth.classes):
        notices.append(
            f"No installed font can draw {show_some(unnamed)}, so labels give the id. Install Noto fonts."
        )
    if as_json:
        settings = {name: _settings(scenes) for name, scenes in models.items()}
        print_json(
            {
                "pictures": written.pictures,
                "problems": written.problems,
                "notices": notices,
                "settings": settings,
            }
        )
    else:
        headings = [_heading(name, results[name], scenes) for name, scenes in models.items()]
        _print_text(written, headings + notices, out, is_listed=sheets or wanted.worst is not None)
    for problem in written.problems:
        print_error(problem)
    if written.problems:
        print_error(f"{plural(len(written.problems), 'image')} could not be drawn.")
        sys.exit(SOME_IMAGES_FAILED)


def _evaluated(
    inputs: Inputs, truth: str, models: dict[str, str]
) -> tuple[dict[str, "Evaluation"], list[str]]:
    """Text formats take their sizes from the folder, and one bad image there must not stop the others.

    Returns the results, and a line for each image that they had to leave out.
    """
    import numpy as np

    from detect_eval.formats.options.images import with_only

    def results(objects: "Dataset") -> dict[str, "Evaluation"]:
        return {name: inputs.evaluate(objects, path) for name, path in models.items()}

    try:
        return results(inputs.read_truth(truth)), []
    except InputError:
        objects = inputs.read_truth(truth, keep_bad_images=True)
        sizes = objects.images.sizes
        if sizes is None or (is_bad := np.isnan(sizes[:, 0])).all() or not is_bad.any():
            raise
    return results(with_only(objects, np.flatnonzero(~is_bad).astype(np.int32)).in_pixels()), [
        f"{show(name)} is damaged or not in {inputs.images}. Add or replace it."
        for name in objects.images[is_bad].texts
    ]


def _settings(scenes: "Scenes") -> dict[str, Any]:
    rules = {"task": scenes.matcher.task, "protocol": scenes.matcher.protocol.name}
    return rules | {"iou": scenes.iou, "score": scenes.score, "score_is_best_f1": scenes.is_best}


def _heading(name: str, result: "Evaluation", scenes: "Scenes") -> str:
    thresholds = Thresholds(scenes.iou, None if scenes.score == -inf else scenes.score, scenes.is_best)
    return f"{name}: {scenes.settings[0]} protocol, {thresholds.text(result)}."


def _print_text(written: "Written", lines: list[str], out: Path, is_listed: bool) -> None:
    if is_listed and written.pictures:
        print_table(list(written.pictures[0]), (list(row.values()) for row in written.pictures[:MOST_LISTED]))
        print("..." if len(written.pictures) > MOST_LISTED else "")
    for line in lines:
        print(printable(line))
    if written.pictures or written.problems:
        print(printable(f"Wrote {plural(len(written.pictures), 'picture')} to {out}"))
    else:
        print("Nothing fits that choice, so no picture was written.")
