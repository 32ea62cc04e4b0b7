"""Notices about intervals that rest on little data."""

import numpy as np

from detect_eval.comparison.bootstrap import Bootstrap
from detect_eval.comparison.intervals import FEWEST_UNITS, Support
from detect_eval.comparison.units import Units
from detect_eval.errors import plural, show_some

FEW_UNITS = 30
FEW_RESAMPLES = 200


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
    return notices


def about_resamples(bootstrap: Bootstrap) -> list[str]:
    if bootstrap.resamples >= FEW_RESAMPLES:
        return []
    return [f"With only {bootstrap.resamples} resamples, the intervals depend much on the seed. Take 1,000."]
