"""A few classes that are swapped among many that are right, which leaves AP too high for a search."""

import numpy as np

from detect_eval.dataset import Flags
from detect_eval.diagnosis.finding import Finding
from detect_eval.diagnosis.rivals import Sides
from detect_eval.errors import show
from detect_eval.matching import Matcher

BEST_PREDICTIONS, LEAST_HITS = 10, 7
MOST_SHOWN = 5


def swapped_classes(matcher: Matcher, is_failing: Flags) -> Finding | None:
    """Among the classes that are failing, those that find each other's objects."""
    truth, by_class = matcher.truth, matcher.ranking.by_class
    failing = np.flatnonzero(is_failing & (by_class.sizes >= BEST_PREDICTIONS))
    best = by_class.rows[(by_class.starts[failing, None] + np.arange(BEST_PREDICTIONS)).ravel()]
    sides = Sides(truth[is_failing[truth.label] & ~truth.is_crowd], matcher.predictions[best])
    pairs = sides.pairs()
    labels = np.stack([sides.predictions.label[pairs.prediction], sides.truth.label[pairs.object]], axis=1)
    confusions, hits = np.unique(labels, axis=0, return_counts=True)
    meant = {own: other for own, other in confusions[hits >= LEAST_HITS].tolist() if own != other}
    # A detector may well take one class for another, but hardly the reverse too.
    while unanswered := meant.keys() - set(meant.values()):
        meant = {own: other for own, other in meant.items() if own not in unanswered}
    if not meant:
        return None
    names = truth.classes.labels
    shown = [f"{show(names[own])} on {show(names[other])}" for own, other in meant.items()][:MOST_SHOWN]
    cause = f"{len(meant)} classes look swapped, since their best predictions lie on each other's objects"
    remedy = "check the order of the class names, or pass --class-map."
    return Finding(f"{cause}: {', '.join(shown)}", remedy, is_settled=True)
