"""Evaluation on Dask: workers read and match shards of images, and this process scores their tables."""

from collections.abc import Iterable, Mapping
from functools import partial
from importlib import import_module
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.streaming.settings import Settings


def evaluate_shards(
    shards: Iterable[Any],
    *,
    client: Any = None,
    task: str | None = None,
    protocol: str = "coco",
    iou: float | Iterable[float] | None = None,
    max_dets: int | Iterable[int] | None = None,
    sigmas: ArrayLike | None = None,
) -> Evaluation:
    """Evaluate a data set that is split by image, with the numbers that `evaluate` gives for the whole.

    Args:
        shards: each is a pair (truth, predictions) of what `evaluate` takes, with paths that the workers
            can read. Or it is a function, a Dask Delayed or a Future that gives such a pair.
        client: a `distributed.Client`. By default, Dask's current scheduler.
        task, protocol, iou, max_dets, sigmas: as for `evaluate`.

    Returns:
        An Evaluation without the boxes. A method that needs them raises an InputError that lists all such.
    """
    from detect_eval.streaming.sharded import ShardedEvaluation
    from detect_eval.streaming.shards import match_shard

    try:
        dask = import_module("dask")
    except ImportError:
        raise ImportError('evaluate_shards needs Dask: pip install "dask[distributed]"') from None
    settings = Settings.checked(task, protocol, iou, max_dets, sigmas)
    options: dict[str, Any] = {"task": settings.task, "protocol": protocol, "sigmas": settings.sigmas}
    options |= {"iou": settings.rules.iou, "max_dets": settings.rules.max_dets}
    if isinstance(shards, str | PathLike | Mapping) or not isinstance(shards, Iterable):
        raise InputError(f"shards must be a list of (truth, predictions) pairs, not {type(shards).__name__}.")

    def is_lazy(value: object) -> bool:
        return dask.is_dask_collection(value) or (hasattr(value, "key") and hasattr(value, "result"))

    tasks = []
    for number, shard in enumerate(shards):
        match = partial(match_shard, number=number, options=options)
        # Dask would walk every record of an argument, so data that is already here goes inside the function.
        if is_lazy(shard) or (isinstance(shard, tuple | list) and any(map(is_lazy, shard[:2]))):
            tasks.append(dask.delayed(match, pure=False)(shard))
        else:
            tasks.append(dask.delayed(partial(match, shard), pure=False)())
    if not tasks:
        raise InputError("shards is empty. Give at least one pair of truth and predictions.")
    return ShardedEvaluation(dask.compute(*tasks, scheduler=client))
