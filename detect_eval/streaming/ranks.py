"""The one exchange between the ranks of torch.distributed."""

import os
import sys
from typing import Any

from detect_eval.errors import InputError


def from_all_ranks(own: object, group: Any) -> list[Any] | None:
    """A copy of each rank's object, in the order of the ranks. None outside a distributed run."""
    distributed = sys.modules.get("torch.distributed")  # whoever made a process group has imported it
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        if (ranks := os.environ.get("WORLD_SIZE", "1")) not in ("", "1"):
            raise InputError(
                f"WORLD_SIZE is {ranks}, but there is no process group, so only this rank's images would "
                "count. Call gather() after init_process_group() and before destroy_process_group()."
            )
        return None
    if distributed.get_rank(group) < 0:
        raise InputError("This rank is not in the group. Call gather(group) only on its members.")
    gathered = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(gathered, own, group=group)
    return gathered
