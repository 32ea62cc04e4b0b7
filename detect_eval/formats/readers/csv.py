"""CSV and TSV with a row a box, Open Images' files among them."""

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.formats.files import Files
from detect_eval.formats.options import Options
from detect_eval.formats.tables.box_table import read_table
from detect_eval.formats.tables.delimited import Sheet, header_of, read_sheet
from detect_eval.formats.tables.headers import box_columns, find_header, has_more_corners

SUFFIXES = (".csv", ".tsv")
# The Open Images challenge puts all predictions for an image in one cell, in groups of these.
PACKED_COLUMNS = ["label", "score", "xmin", "ymin", "xmax", "ymax"]


def recognises(files: Files) -> bool:
    if len(files.paths) != 1 or files.head.startswith(("{", "[", "<")) or files.suffix in (".json", ".xml"):
        return False
    header = find_header(names := header_of(files.head))
    if files.suffix == ".txt" and has_more_corners(names):  # DOTA's
        return False
    return bool(header.keys() & {"image id", "image name"}) and box_columns(header) is not None


def read(files: Files, options: Options) -> Dataset:
    sheet = read_sheet(files, options.columns)
    if (packed := find_header(sheet.names).get("packed")) is not None:
        sheet = _unpacked(sheet, packed)
    return read_table(sheet.names, lambda index: sheet.cells[:, index], sheet.origin, options, None)


def _unpacked(sheet: Sheet, index: int) -> Sheet:
    width = len(PACKED_COLUMNS)
    words = [cell.split() or [""] * width for cell in sheet.cells[:, index]]
    counts, rest = np.divmod(np.array([len(own) for own in words], np.intp), width)
    if rest.any():
        raise sheet.origin.error(
            np.argmax(rest > 0), f"PredictionString must repeat {' '.join(PACKED_COLUMNS)}."
        )
    rows = np.repeat(np.arange(len(counts)), counts)
    boxes = np.array([word for own in words for word in own], object).reshape(-1, width)
    origin = sheet.origin.of_rows(rows, len(counts))
    return Sheet(origin, [*sheet.names, *PACKED_COLUMNS], np.hstack([sheet.cells[rows], boxes]))
