"""The options that say how to read an input, shared by `convert` and the commands that evaluate."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from detect_eval.cli.signatures import Option
from detect_eval.listing import FORMATS


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


@dataclass(frozen=True)
class ImageOptions:
    images: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder of the images, for their sizes and the background images."),
    ] = None
    image_sizes: Annotated[Path | None, _file("Each image's width and height, as JSON or CSV.")] = None
    only_images: Annotated[Path | None, _file("Use only these images: a name or id a line.")] = None
    image_labels: Annotated[Path | None, _file("Open Images' verified image-level labels, as CSV.")] = None
    hierarchy: Annotated[Path | None, _file("Open Images' class hierarchy, as JSON.")] = None

    def image_keywords(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(ImageOptions)}


@dataclass(frozen=True)
class FormatOptions:
    format: Annotated[
        str | None,
        Option(metavar="NAME", help=f"One of {', '.join(sorted(FORMATS))}. By default recognised."),
    ] = None
    box_format: Annotated[str | None, Option(metavar="LAYOUT", help="xywh, xyxy or cxcywh.")] = None
    normalized: Annotated[
        bool | None,
        Option("--normalized/--pixels", help="Whether coordinates are fractions of the image."),
    ] = None
    columns: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Names for all columns of a table, in place of its header."),
    ] = None
    names: Annotated[Path | None, _file("Class names: data.yaml, or a name a line from class 0.")] = None
    class_offset: Annotated[int | None, Option(metavar="N", help="Added to every class id.")] = None
    class_map: Annotated[Path | None, _file("From these classes to the truth's, as JSON, YAML or CSV.")] = (
        None
    )

    def format_keywords(self, prefix: str = "") -> dict[str, Any]:
        keywords = {entry.name: getattr(self, prefix + entry.name) for entry in fields(FormatOptions)}
        return keywords | {"columns": None if keywords["columns"] is None else keywords["columns"].split(",")}


@dataclass(frozen=True)
class TruthOptions:
    truth_format: Annotated[str | None, Option(metavar="NAME", help="--format for the truth.")] = None
    truth_box_format: Annotated[str | None, Option(metavar="LAYOUT", help="--box-format for the truth.")] = (
        None
    )
    truth_normalized: Annotated[
        bool | None, Option("--truth-normalized/--truth-pixels", help="--normalized for the truth.")
    ] = None
    truth_columns: Annotated[str | None, Option(metavar="A,B,...", help="--columns for the truth.")] = None
    truth_names: Annotated[Path | None, _file("--names for the truth.")] = None
    truth_class_offset: Annotated[int | None, Option(metavar="N", help="--class-offset for the truth.")] = (
        None
    )
    truth_class_map: Annotated[Path | None, _file("Renames or merges the truth's classes.")] = None
