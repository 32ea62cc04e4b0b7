"""A few images' annotations, at a cost that does not grow with the file. Loops evaluate batch by batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.dataset import Dataset, Images
from detect_eval.grouping import group_rows


class ImageIndex:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.by_image = dataset, group_rows(dataset.image, len(dataset.images))
        self.place = {id_: at for at, id_ in enumerate(dataset.images.ids.tolist())}

    def of_images(self, ids: Sequence[Any]) -> Dataset:
        """The ids must be distinct. Those without annotations are left out."""
        places = [self.place[id_] for id_ in ids if id_ in self.place]
        parts = [self.by_image[at] for at in places]
        image = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
        chosen = self.dataset[np.concatenate([self.by_image.rows[:0], *parts])]
        return replace(chosen, images=Images(self.dataset.images.ids[places]), image=image)
