"""CSV and TSV with a row a box, Open Images' files among them."""

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.formats.coded import Cells
from detect_eval.formats.file_sets import Files
from detect_eval.formats.options import Options
from detect_eval.formats.tables.box_table import read_table
from detect_eval.formats.tables.delimited import Sheet, header_of
from detect_eval.formats.tables.headers import box_columns, columns_meaning, find_header, has_more_corners

# The Open Images challenge puts all predictions for an image in one cell, in groups of these.
PACKED_COLUMNS = ["label", "score", "xmin", "ymin", "xmax", "ymax"]


def recognises(files: Files) -> bool:
    if files.suffix in (".json", ".xml"):
        return False
    header = find_header(names := header_of(files.head))
    if files.suffix == ".txt" and has_more_corners(names):  # DOTA's
        return False
    return bool(header.keys() & {"image id", "image name"}) and box_columns(header) is not None


def read(files: Files, options: Options) -> Dataset:
    sheet = Sheet(files, options.columns)
    header = find_header(sheet.names)
    if "packed" in header:
        return _read_packed(sheet, header["packed"], options)
    columns: dict[int, Cells] = {}
    for group in (box_columns(header) or (None, []))[1], columns_meaning("score", sheet.names):
        if group and (numbers := sheet.numbers(group)) is not None:
            columns |= zip(group, numbers, strict=True)

    def column(index: int) -> Cells:
        return columns[index] if index in columns else sheet.texts(index)

    return read_table(sheet.names, column, sheet.origin, options, None)


def _read_packed(sheet: Sheet, packed: int, options: Options) -> Dataset:
    width, own = len(PACKED_COLUMNS), len(sheet.names)
    words = [cell.split() or [""] * width for cell in sheet.texts(packed).tolist()]
    counts, rest = np.divmod(np.array([len(row) for row in words], np.intp), width)
    if rest.any():
        cause = f"PredictionString must repeat {' '.join(PACKED_COLUMNS)}."
        raise sheet.origin.error(np.argmax(rest > 0), cause)
    rows = np.repeat(np.arange(len(counts)), counts)
    boxes = np.array([word for row in words for word in row], object).reshape(-1, width)

    def column(index: int) -> Cells:
        return sheet.texts(index)[rows] if index < own else boxes[:, index - own]

    origin = sheet.origin.of_rows(rows, len(counts))
    return read_table([*sheet.names, *PACKED_COLUMNS], column, origin, options, None)
