"""Evaluation inside a validation loop. Batches are kept as columns, and matched once at the end."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeAlias

from numpy.typing import ArrayLike

from detect_eval.dataset import TO_XYWH, Dataset, Id, Reading
from detect_eval.errors import InputError, choose, plural, show
from detect_eval.evaluation import Evaluation
from detect_eval.ids import as_id
from detect_eval.sharing import ModuleLock
from detect_eval.streaming.batches import Batch, read_batch
from detect_eval.streaming.columns import LARGEST_LABEL
from detect_eval.streaming.entries import Converted, as_entries
from detect_eval.streaming.loop_result import LoopEvaluation, repeats_notice
from detect_eval.streaming.ranks import from_all_ranks
from detect_eval.streaming.settings import Settings

Names: TypeAlias = Sequence[str] | Mapping[int, str] | Sequence[Mapping[str, Any]]

_adding = ModuleLock()  # or two threads could each find one image new


class Evaluator:
    """Collects predictions and targets batch by batch, and gives the result that `evaluate` would.

    Args:
        task, protocol, iou, max_dets, sigmas: as for `evaluate`.
        box_format: how the dicts' boxes are laid out, in pixels: "xyxy", "xywh" or "cxcywh".
        names: the classes' names: a list whose index is the label, a dict by label, or COCO's "categories".

    >>> evaluator = Evaluator(names=["cat"])
    >>> target = {"boxes": [[0, 0, 10, 10]], "labels": [0]}
    >>> evaluator.update([target | {"scores": [0.9]}], [target])
    >>> evaluator.compute().metrics["AP"]
    1.0
    """

    def __init__(
        self,
        *,
        task: str | None = None,
        protocol: str = "coco",
        iou: float | Iterable[float] | None = None,
        max_dets: int | Iterable[int] | None = None,
        sigmas: ArrayLike | None = None,
        box_format: str = "xyxy",
        names: Names | None = None,
    ) -> None:
        choose(TO_XYWH, box_format, "box_format")
        self.settings = Settings.checked(task, protocol, iou, max_dets, sigmas)
        self.box_format = box_format
        self._categories = _categories(names)
        self.reset()

    def reset(self) -> None:
        """Forget every image. The options stay, and so do results that were computed before."""
        self._batches: list[Batch] = []
        self._places: dict[Id, tuple[Batch, int]] = {}
        self._predicted_twice: set[Id] = set()
        self._model_names: dict[int, str] = {}

    def update(self, predictions: Any, targets: Any, image_ids: Iterable[Id] | None = None) -> None:
        """Add a batch, which is copied. If it is refused with an InputError, nothing has changed.

        Args:
            predictions: for each image, a dict of arrays or tensors: "boxes" (N, 4), "scores" (N,) and
                "labels" (N,). By task also "masks" (N, H, W), "keypoints" (N, K, 3) or "corners" (N, 4, 2).
                An Ultralytics Results or a supervision Detections serves as well.
            targets: the same without scores, optionally with "image_id", "iscrowd", "area" and "difficult".
            image_ids: the ids, for entries that cannot carry them. An id that comes again counts once.
        """
        sides = as_entries(predictions, "predictions"), as_entries(targets, "targets")
        batch = read_batch(*sides, image_ids, self.settings, self.box_format)
        named = {id(entry.names): entry.names for side in sides for entry in side if type(entry) is Converted}
        with _adding:
            self._add([batch])
        for names in named.values():
            self._model_names.update(names if isinstance(names, Mapping) else enumerate(names))

    def merge(self, *others: "Evaluator") -> Self:
        """Add the images of other evaluators, which stay as they are. Returns this one."""
        for other in others:
            if not isinstance(other, Evaluator):
                raise InputError(f"merge takes Evaluators, not {type(other).__name__}. Unpack a list with *.")
            if (other.settings, other._categories) != (self.settings, self._categories):
                raise InputError(
                    "Evaluators with different options cannot merge. "
                    "Give each the same task, protocol, iou, max_dets, sigmas and names."
                )
        with _adding:
            self._add([batch for other in others for batch in other._batches])
        for other in others:
            self._predicted_twice |= other._predicted_twice
            self._model_names |= other._model_names
        return self

    def gather(self, group: Any = None) -> Self:
        """Merge the evaluators of all torch.distributed ranks, on every rank. Returns this one.

        Every rank of the group must call it, even one without images. Images need ids, so that those that
        the sampler repeats count once. Outside a distributed run, this does nothing.
        """
        ranks: list[Evaluator] | None = from_all_ranks(self, group)
        if ranks is None:
            return self
        # Every rank checks the same things only now, so that all fail together and none is left waiting.
        for rank, evaluator in enumerate(ranks):
            if evaluator._batches and not evaluator._places:
                raise InputError(
                    f'Rank {rank} has images without ids. Give each target an "image_id": a distributed '
                    "sampler repeats images to fill the last batch, and they would count twice."
                )
        whole = ranks[0].merge(*ranks[1:])
        self._batches, self._places = whole._batches, whole._places
        self._predicted_twice, self._model_names = whole._predicted_twice, whole._model_names
        return self

    def compute(self) -> Evaluation:
        """The evaluation of all images so far. More batches may follow."""
        result = LoopEvaluation(
            *self.settings.joined(*self.datasets()), self.settings.task, self.settings.rules
        )
        result.predicted_twice = frozenset(self._predicted_twice)
        if 2 * len(self._predicted_twice) > len(self._places):  # more than a sampler pads with
            warnings.warn(repeats_notice(self._predicted_twice), stacklevel=2)
        return result

    def datasets(self) -> tuple[Dataset, Dataset]:
        """The targets and the predictions so far, for `evaluate` and `compare`."""
        batches = self._batches.copy() or [read_batch([], [], None, self.settings, self.box_format)]
        from_model = {id_: {"name": str(name)} for id_, name in self._model_names.items()}
        truth, predictions = Batch.joined(batches).datasets(self._categories or from_model)
        # With these stated, a diagnosis still tries other box formats, but is never an error.
        stated = frozenset({"format", "normalized", "class_offset"})
        reading = Reading("batches", self.box_format, stated=stated)
        return replace(truth, reading=reading), replace(predictions, reading=reading)

    def _add(self, batches: Sequence[Batch]) -> None:
        """All of them, or with an error none."""
        batches = [batch for batch in batches if len(batch)]
        if len({batch.ids is None for batch in [*self._batches[:1], *batches]}) > 1:
            raise InputError('Some images have an "image_id" and others have none. Give all one, or none.')
        added: dict[Id, tuple[Batch, int]] = {}
        kept, predicted_twice = [], set()
        for batch in batches:
            new, repeats = {}, []
            for at, id_ in enumerate(batch.ids or []):
                if id_ in new or id_ in added or id_ in self._places:
                    repeats.append((id_, at))
                else:
                    new[id_] = at
            fresh = batch.keep(list(new.values())) if repeats else batch
            added.update({id_: (fresh, at) for at, id_ in enumerate(new)})
            for id_, at in repeats:
                holder, place = added.get(id_) or self._places[id_]
                if not _same_predictions(id_, holder.keep([place]), batch.keep([at])):
                    predicted_twice.add(id_)
            if len(fresh):
                kept.append(fresh)
        self._batches += kept
        self._places |= added
        self._predicted_twice |= predicted_twice

    def __repr__(self) -> str:
        images = plural(sum(map(len, self._batches)), "image")
        return f"<Evaluator {self.settings.task}, {self.settings.rules.name}: {images}>"


def _same_predictions(id_: Id, first: Batch, again: Batch) -> bool:
    if not first.has_truth_of(again):
        raise InputError(
            f"Image {show(id_)} comes twice, with different targets. Give each image an id that is unique in "
            "the whole data set, and call reset() between epochs."
        )
    return first.predictions.same_as(again.predictions)


def _categories(names: Names | None) -> dict[int, dict[str, Any]]:
    if names is None:
        return {}
    pairs: Any = names.items() if isinstance(names, Mapping) else None
    if pairs is None and isinstance(names, Iterable) and not isinstance(names, str | bytes | set):
        pairs = enumerate(names)
    if pairs is None:
        raise InputError(f'names must be a list or a dict, such as ["cat", "dog"], not {show(names)}.')
    categories: dict[int, dict[str, Any]] = {}
    for label, entry in pairs:
        record = entry if isinstance(entry, Mapping) else {"name": entry}
        id_, name = as_id(record.get("id", label)), record.get("name")
        if (
            not isinstance(id_, int)
            or abs(id_) > LARGEST_LABEL
            or id_ in categories
            or not isinstance(name, str)
        ):
            raise InputError(
                f"names has {show(entry)} at {show(label)}. Each class needs a text as its name, "
                "and a whole number of its own as its label."
            )
        categories[id_] = {"name": str(name), "frequency": record.get("frequency")}
    return categories
