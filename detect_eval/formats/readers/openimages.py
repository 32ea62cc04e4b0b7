"""Open Images CSV: a table whose corners are fractions of the image."""

from dataclasses import replace

from detect_eval.dataset import Dataset
from detect_eval.formats.file_sets import Files
from detect_eval.formats.options import Options
from detect_eval.formats.readers import csv


def recognises(files: Files) -> bool:
    """It reads as any other table, whose numbers show that they are fractions."""
    return False


def read(files: Files, options: Options) -> Dataset:
    return csv.read(files, replace(options, normalized=options.normalized is not False))
