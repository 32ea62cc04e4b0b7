from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from detect_eval.cli.reading import FormatOptions, ImageOptions, TruthOptions
from detect_eval.errors import InputError, plural
from detect_eval.formats import read
from detect_eval.joining import check_truth, join
from detect_eval.joining.classes import mapped
from detect_eval.joining.images import lacking_size
from detect_eval.output import printable, replacing


@dataclass(frozen=True)
class Reading(TruthOptions, FormatOptions, ImageOptions):
    pass


def run(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="Ground truth or predictions, in any format.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The COCO JSON file to write.")],
    reading: Reading,
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="Write predictions as a list of results, with the ids of this truth."
        ),
    ] = None,
) -> None:
    """Write boxes in any format as COCO JSON."""
    from detect_eval.formats import coco_writer

    keywords, image_keywords = reading.format_keywords(), reading.image_keywords()
    truth_keywords = reading.format_keywords("truth_")
    if truth is None:
        if any(value is not None for value in truth_keywords.values()):
            raise InputError(
                "The --truth- options describe --truth. For SOURCE, use them without that prefix."
            )
        dataset = mapped(read(source, **keywords, **image_keywords))
        if dataset.score is None:
            check_truth(dataset)
    else:
        objects = read(truth, role="truth", **truth_keywords, **image_keywords)
        dataset = join(objects, read(source, truth=objects, **keywords))[1]
    if dataset.normalized and len(dataset):
        raise lacking_size(dataset)
    given = [Path(path) for path in (source, truth, *vars(reading).values()) if isinstance(path, str | Path)]
    if out.exists() and any(path.exists() and _holds(path, out) for path in given):
        raise InputError(f"{out} is an input, or lies among the inputs. Choose another --out.")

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


def _holds(source: Path, file: Path) -> bool:
    return any(map(source.samefile, [file, *file.resolve().parents]))
