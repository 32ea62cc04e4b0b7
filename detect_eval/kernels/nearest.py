"""Each prediction's closest object of its own class, and its closest of any other."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t


def keep_nearest(
    prediction: cython.const[int32_t][::1],
    candidate: cython.const[int32_t][::1],
    iou: cython.const[cython.double][::1],
    predicted_label: cython.const[int32_t][::1],
    true_label: cython.const[int32_t][::1],
    nearest: int32_t[:, ::1],
    nearest_iou: cython.double[:, ::1],
) -> None:
    """Update (2, predictions) `nearest` and `nearest_iou`: row 0 for the same class, row 1 for the others.

    Objects with a negative label are skipped. Of equal overlaps, the earlier object wins.
    """
    pair: Index
    with cython.nogil:
        for pair in range(prediction.shape[0]):
            row: Index = prediction[pair]
            target: int32_t = candidate[pair]
            if true_label[target] < 0:
                continue
            side: Index = true_label[target] != predicted_label[row]
            best: cython.double = nearest_iou[side, row]
            if iou[pair] > best or (iou[pair] == best and target < nearest[side, row]):
                nearest[side, row], nearest_iou[side, row] = target, iou[pair]
