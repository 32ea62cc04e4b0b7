"""Finds the class or image that a user names."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Classes, Id, Images
from detect_eval.errors import InputError, show, show_some
from detect_eval.ids import AMBIGUOUS, UNKNOWN, as_id, id_array, locate, without_extension


def find_class(classes: Classes, label: Id) -> int:
    """The index of the class with that name, or else with that id."""
    if isinstance(label, str):
        for names in (classes.labels, classes.names):
            named = np.flatnonzero([] if names is None else names == label)
            if len(named) == 1:
                return int(named[0])
            if len(named) > 1:
                ids = show_some(classes.ids[named].tolist())
                raise InputError(f"Several classes are named {show(label)}. Give one of their ids: {ids}.")
    if (id_ := as_id(label)) is not None and (index := locate(id_array([id_]), classes.ids)[0]) >= 0:
        return int(index)
    raise InputError(
        f"No class has the name or id {show(label)}. The classes: {show_some(classes.labels, 30)}."
    )


def find_image(images: Images, image_id: Id) -> int:
    """The index of the image with that id, or else with that file name."""
    return int(find_images(images, [image_id])[0])


def find_images(images: Images, wanted: Sequence[Id]) -> NDArray[np.intp]:
    """`find_image` for many."""
    ids = [as_id(entry) for entry in wanted]
    distinct = [id_ for id_ in dict.fromkeys(ids) if id_ is not None]
    index_of: dict[object, int] = dict(
        zip(distinct, locate(id_array(distinct), images.ids).tolist(), strict=True)
    )
    if images.names is not None and min(index_of.values(), default=0) < 0:
        named: dict[object, int] = {}
        for index, name in enumerate(images.names.tolist()):
            named[name] = AMBIGUOUS if name in named else index
        index_of |= {id_: named.get(id_, UNKNOWN) for id_ in distinct if index_of[id_] < 0}
    if not images.has_ids and (names := [id_ for id_ in distinct if index_of[id_] == UNKNOWN]):
        # A label file does not tell its image's extension.
        by_stem = {id_: index for index, id_ in enumerate(images.ids.tolist())}
        index_of |= {name: by_stem.get(without_extension(str(name)), UNKNOWN) for name in names}
    found = np.array([index_of.get(id_, UNKNOWN) for id_ in ids], np.intp)
    if (found < 0).any():
        stray = show(wanted[int(np.argmax(found < 0))])
        raise InputError(
            f"No single image has the id or name {stray}. The ids: {show_some(images.ids.tolist())}."
        )
    return found
