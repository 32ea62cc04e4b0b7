from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson
from detect_eval.cli.questions import Beta
from detect_eval.cli.resampling import Resampling, Tables
from detect_eval.cli.signatures import Argument, Option


def run(
    train_truth: Annotated[str, Argument(metavar="TRAIN_TRUTH", help="The first split's ground truth.")],
    train_predictions: Annotated[
        str, Argument(metavar="TRAIN_PREDICTIONS", help="The model's output on it.")
    ],
    test_truth: Annotated[str, Argument(metavar="TEST_TRUTH", help="The second split's ground truth.")],
    test_predictions: Annotated[str, Argument(metavar="TEST_PREDICTIONS", help="The model's output on it.")],
    inputs: Inputs,
    resampling: Resampling,
    tables: Tables,
    test_images: Annotated[
        Path | None, Option(metavar="DIR", help="--images for the second split, where it differs.")
    ] = None,
    test_image_sizes: Annotated[Path | None, Option(metavar="FILE", help="Likewise.")] = None,
    test_only_images: Annotated[Path | None, Option(metavar="FILE", help="Likewise.")] = None,
    splits: Annotated[str, Option(metavar="train,test", help="What to call the two splits.")] = "train,test",
    score: Annotated[
        float | None,
        Option(help="The threshold of precision, recall and F-beta. By default the first split's best."),
    ] = None,
    beta: Beta = 1,
    as_json: AsJson = False,
) -> None:
    """Set one model's results on two splits side by side, with an interval on the gap."""
    from detect_eval.comparison import gap

    options = resampling.keywords()
    own: dict[str, Any] = {
        "images": test_images,
        "image_sizes": test_image_sizes,
        "only_images": test_only_images,
    }
    test_inputs = replace(inputs, **{name: value for name, value in own.items() if value is not None})
    tables.check(inputs, [train_truth, train_predictions])
    tables.check(test_inputs, [test_truth, test_predictions])
    result = gap(
        inputs.evaluate(train_truth, train_predictions),
        test_inputs.evaluate(test_truth, test_predictions),
        names=[name.strip() for name in splits.split(",")],
        score=score,
        beta=beta,
        at_iou=inputs.first_iou,
        **options,
    )
    tables.deliver(result, as_json)
