from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from detect_eval.cli.overwriting import refuse_overwriting
from detect_eval.cli.reading import FormatOptions, ImageOptions, TruthOptions
from detect_eval.cli.signatures import Argument, Option
from detect_eval.errors import InputError, plural
from detect_eval.output import printable, replacing
from detect_eval.protocols import TASK_NAMES

if TYPE_CHECKING:
    from detect_eval.dataset import Dataset


@dataclass(frozen=True)
class Reading(TruthOptions, FormatOptions, ImageOptions):
    pass


def run(
    source: Annotated[str, Argument(metavar="SOURCE", help="Ground truth or predictions, in any format.")],
    out: Annotated[Path, Option(metavar="FILE", help="The COCO JSON file to write.")],
    reading: Reading,
    truth: Annotated[
        str | None,
        Option(metavar="PATH", help="Write predictions as a list of results, with the ids of this truth."),
    ] = None,
    task: Annotated[str | None, Option(help=f"Keep this task's shapes: {', '.join(TASK_NAMES)}.")] = None,
) -> None:
    """Write boxes and shapes in any format as COCO JSON."""
    from detect_eval.formats import coco_writer, read
    from detect_eval.joining import check_truth, join
    from detect_eval.joining.classes import mapped
    from detect_eval.joining.images import lacking_size

    refuse_overwriting(out, reading, filter(None, [source, truth]))
    keywords, image_keywords = reading.format_keywords(), reading.image_keywords()
    truth_keywords = reading.format_keywords("truth_")
    if truth is None:
        if any(value is not None for value in truth_keywords.values()):
            raise InputError(
                "The --truth- options describe --truth. For SOURCE, use them without that prefix."
            )
        dataset = mapped(read(source, task=task, **keywords, **image_keywords))
        if dataset.score is None:
            check_truth(dataset)
    else:
        objects = read(truth, task=task, role="truth", **truth_keywords, **image_keywords)
        dataset = join(objects, read(source, task=task, truth=objects, **keywords))[1]
    if dataset.normalized and len(dataset):
        raise lacking_size(dataset)
    if task not in (None, "bbox") and len(dataset):
        dataset = _measured(dataset, str(task))

    with replacing(out) as path, path.open("w", encoding="ascii") as file:
        if truth is not None or (
            dataset.reading.format == "coco" and not dataset.images.listed and dataset.images.names is None
        ):
            coco_writer.write_results(dataset, file)
        else:
            coco_writer.write_data_set(dataset, file)
    for note in dataset.notes:
        print(f"Notice: {printable(note)}")
    boxes = f"{plural(len(dataset), 'box')} {'without' if dataset.score is None else 'with'} scores"
    print(f"Wrote {boxes} in {plural(len(dataset.images), 'image')} to {printable(out)}")


def _measured(dataset: "Dataset", task: str) -> "Dataset":
    """With the shapes as they were read, but checked, and with the areas and missing boxes that they give."""
    import numpy as np

    from detect_eval.overlap import prepare
    from detect_eval.shapes import Poses

    nothing, side = dataset[np.zeros(0, np.intp)], int(dataset.score is not None)
    sigmas = np.ones(dataset.shapes.joints) if isinstance(dataset.shapes, Poses) else None
    measured = prepare(*((nothing, dataset) if side else (dataset, nothing)), task, sigmas=sigmas)[side]
    boxes = np.where(np.isnan(dataset.boxes), measured.boxes, dataset.boxes)
    return replace(dataset, boxes=boxes, stated_area=measured.area)
