"""One rank of the run that test_ranks.py starts: rank.py FOLDER RANK RANKS. It records how each case ends."""

import pickle
import sys
from datetime import timedelta
from pathlib import Path

import torch.distributed as distributed
from torch.utils.data import DistributedSampler

from detect_eval import InputError
from detect_eval.streaming import Evaluator


def main(folder, rank, ranks):
    predictions, targets, names = pickle.loads((folder / "scene").read_bytes())
    store, patience = (folder / "store").as_uri(), timedelta(seconds=60)
    distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=ranks, timeout=patience)
    first_two = distributed.new_group([0, 1])

    def gathered(images, change=None, group=None, times=1, **options):
        evaluator = Evaluator(names=names, **options)
        evaluator.rank = rank  # as a subclass might keep
        for at in images:
            evaluator.update([predictions[at]], [targets[at] | (change or {})])
        try:
            for _ in range(times):
                evaluator.gather(group)
        except InputError as error:
            return str(error)
        return evaluator

    padded, halves = list(DistributedSampler(targets, seed=1)), range(rank % 2, len(targets), 2)
    outcomes = {
        "sampled": padded,
        "padded": gathered(padded),
        "twice": gathered(padded, times=2),
        "idle rank": gathered(halves if rank else []),
        "no ids": gathered(padded, {"image_id": None} if rank == 1 else {}),
        "other truth": gathered([0], {"boxes": targets[0]["boxes"] + rank}),
        "other options": gathered(padded, iou=0.5 if rank == 2 else None),
        "group": gathered(halves, group=first_two),
    }
    (folder / f"rank {rank}").write_bytes(pickle.dumps(outcomes))
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
