"""Finds the class or image that a user names."""

import numpy as np

from detect_eval.dataset import Classes, Id, Images
from detect_eval.errors import InputError, show, show_some
from detect_eval.ids import as_id, id_array, locate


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
    if (id_ := as_id(image_id)) is not None and (index := locate(id_array([id_]), images.ids)[0]) >= 0:
        return int(index)
    if isinstance(image_id, str) and images.names is not None:
        named = np.flatnonzero(images.names == image_id)
        if len(named) == 1:
            return int(named[0])
    raise InputError(
        f"No single image has the id or name {show(image_id)}. The ids: {show_some(images.ids.tolist())}."
    )
