"""The figures that `detect-eval plot` writes, by name."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from detect_eval.evaluation import Evaluation
from detect_eval.structs import struct
from detect_eval.visual.common.file_names import safe_stem
from detect_eval.visual.figures.classes import ap_per_class
from detect_eval.visual.figures.mistakes import confusion, errors, reliability
from detect_eval.visual.figures.precision_recall import f_score, pr, pr_per_class
from detect_eval.visual.figures.roc import froc, miss_rate, roc


@struct
class Kind:
    draw: Callable[..., Axes]
    one_model: bool = False

    def jobs(
        self, name: str, models: Mapping[str, Evaluation], options: Mapping[str, Any]
    ) -> Iterator[tuple[str, Callable[[], Axes]]]:
        """Each file's name without extension, and the call that draws it, with the options that it takes."""
        taken = inspect.signature(self.draw).parameters
        draw = partial(self.draw, **{option: value for option, value in options.items() if option in taken})
        if not self.one_model or len(models) == 1:
            yield name, partial(draw, models)
            return
        for model, stem in zip(models, _file_stems(list(models)), strict=True):
            yield f"{name}-{stem}", partial(draw, {model: models[model]})


KINDS = {
    "pr": Kind(pr),
    "pr-image": Kind(partial(pr, level="image")),
    "pr-per-class": Kind(pr_per_class, one_model=True),
    "roc": Kind(roc),
    "roc-image": Kind(partial(roc, level="image")),
    "roc-area": Kind(partial(roc, level="area")),
    "froc": Kind(froc),
    "miss-rate": Kind(miss_rate),
    "f-score": Kind(f_score),
    "confusion": Kind(confusion, one_model=True),
    "errors": Kind(errors),
    "reliability": Kind(reliability),
    "ap-per-class": Kind(lambda models: ap_per_class(models)),  # over all of the protocol's thresholds
}


def _file_stems(names: list[str]) -> list[str]:
    """Safe on every file system, and numbered if any two would be the same there."""
    stems = [safe_stem(name, 80) for name in names]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return stems
    return [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
