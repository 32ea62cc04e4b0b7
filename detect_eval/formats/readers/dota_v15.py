"""The labels of DOTA 1.5 and 2.0 as their devkit scores them: difficult objects count like any other."""

from dataclasses import replace

from detect_eval.dataset import Dataset
from detect_eval.formats.file_sets import Files
from detect_eval.formats.options import Options
from detect_eval.formats.readers import dota


def recognises(files: Files) -> bool:
    """The files look the same in every version."""
    return False


def read(files: Files, options: Options) -> Dataset:
    return replace(dota.read(files, options), ignore=None)
