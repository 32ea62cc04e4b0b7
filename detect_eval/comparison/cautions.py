"""Notices about intervals that rest on little data."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from detect_eval.comparison.bootstrap import Bootstrap
from detect_eval.comparison.intervals import FEWEST_UNITS, Support
from detect_eval.comparison.sheets import Cell
from detect_eval.comparison.units import Units
from detect_eval.errors import plural, show_some

FEW_UNITS = 30
FEW_RESAMPLES = 200
FEW_FOR_MISS_RATE = 100
"""With fewer images, the lowest reference of the log-average miss rate allows no false positive at all."""


def about_data(support: Support, labels: list[str], units: Units) -> list[str]:
    *of_classes, overall = support.units[0].tolist()
    held = f"Too few {units.noun}s: objects occur in only {plural(overall, units.noun)}"
    if overall < FEWEST_UNITS:
        return [f"{held}, and an interval needs {FEWEST_UNITS}. Evaluate on more."]
    notices = []
    if overall < FEW_UNITS:
        notices.append(f"{held}, so the intervals and p-values are rough. They need {FEW_UNITS} or more.")
    if rare := np.array(labels, object)[np.less(of_classes, FEWEST_UNITS)].tolist():
        notices.append(
            f"No interval for {plural(len(rare), 'class')} with objects in fewer than {FEWEST_UNITS} "
            f"{units.noun}s: {show_some(rare)}. The AP of so rare a class tends to be too high."
        )
    of_metrics = dict(zip(support.names, support.units[:, -1].tolist(), strict=True))
    if sparse := [name for name, count in of_metrics.items() if 0 < count < FEWEST_UNITS]:
        notices.append(
            f"No interval for {', '.join(sparse)}: such objects occur in fewer than {FEWEST_UNITS} "
            f"{units.noun}s."
        )
    return notices


def about_precision(support: Support, predicting: NDArray[np.intp], units: Units) -> list[str]:
    if support.units[0, -1] < FEWEST_UNITS or not 0 < predicting[-1] < FEWEST_UNITS:
        return []
    return [
        "No interval for precision: predictions reach the score threshold in only "
        f"{plural(int(predicting[-1]), units.noun)}, and an interval needs {FEWEST_UNITS}."
    ]


def in_caption(cells: Iterable[Cell], with_objects: int, noun: str) -> str:
    """A table that is pasted elsewhere leaves its notices behind."""
    bare = {cell.value == "-" for cell in cells if not cell.below}
    sentences = [
        f"With objects in only {plural(with_objects, noun)}, the intervals are rough."
        * (FEWEST_UNITS <= with_objects < FEW_UNITS),
        f"A value without brackets rests on fewer than {FEWEST_UNITS} {noun}s, too few for an interval."
        * (False in bare),
        "A dash means undefined, as where there are no such objects or predictions." * (True in bare),
    ]
    return " ".join(filter(None, sentences))


def about_miss_rate(with_objects: int) -> str:
    is_fragile = FEWEST_UNITS <= with_objects < FEW_FOR_MISS_RATE
    return (
        "On so little data, LAMR turns on single false positives, and its intervals are a little narrow."
        * is_fragile
    )


def about_resamples(bootstrap: Bootstrap) -> list[str]:
    if bootstrap.resamples >= FEW_RESAMPLES:
        return []
    return [f"With only {bootstrap.resamples} resamples, the intervals depend much on the seed. Take 1,000."]
