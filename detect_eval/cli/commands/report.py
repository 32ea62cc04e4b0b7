import sys
from pathlib import Path
from typing import Annotated

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.models import Models, named_models
from detect_eval.cli.options import Truth
from detect_eval.cli.overwriting import refuse_overwriting
from detect_eval.cli.process import SOME_IMAGES_FAILED
from detect_eval.cli.signatures import Option
from detect_eval.cli.terminal import print_error
from detect_eval.output import printable


def run(
    truth: Truth,
    predictions: Models,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    score: Annotated[
        float | None, Option(help="The threshold that the page opens on. By default, the best-F1 one.")
    ] = None,
    title: Annotated[str, Option(help="The page's heading.")] = "Detection report",
) -> None:
    """Write one HTML file with the numbers, the curves and the pictures behind them."""
    from detect_eval.visual.report import IOU_CHOICES, MOST_IOU_CHOICES, report, valid_path

    paths = named_models(predictions)
    refuse_overwriting(valid_path(out), inputs, [truth, *paths.values()])
    ground = inputs.read_truth(truth)
    models = {name: inputs.evaluate(ground, path) for name, path in paths.items()}
    given = inputs.rules["iou"] or []
    ious = list(dict.fromkeys([*given, *(IOU_CHOICES if len(given) < 2 else [])]))[:MOST_IOU_CHOICES]
    written = report(models, out, images=inputs.images, iou=ious, score=score, title=title)
    print(printable(written.path))
    for problem in written.problems:
        print_error(problem)
    if written.problems:
        sys.exit(SOME_IMAGES_FAILED)
