"""Poses, as x, y and visibility for each joint: their extent, and object keypoint similarity (OKS)."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.float import DBL_EPSILON
from cython.cimports.libc.math import INFINITY, exp, fabs
from cython.cimports.libc.stdint import int32_t, int64_t


def measure(
    values: cython.const[cython.double][::1],
    starts: cython.const[int64_t][::1],
    joints: Index,
    only_labelled: cython.bint,
    boxes: cython.double[:, ::1],
    visible: int32_t[::1],
) -> None:
    """The box around the joints, and how many are labelled, or -1 if a value is past 1e100 or not finite."""
    row: Index
    joint: Index
    axis: Index
    with cython.nogil:
        for row in range(starts.shape[0]):
            pose: cython.p_const_double = cython.address(values[starts[row]])
            labelled: int32_t = 0
            magnitude: cython.double = 0
            for joint in range(joints):
                labelled += pose[3 * joint + 2] > 0
                magnitude += fabs(pose[3 * joint]) + fabs(pose[3 * joint + 1]) + fabs(pose[3 * joint + 2])
            visible[row] = labelled if magnitude <= 1e100 else -1
            takes_all: cython.bint = not (only_labelled and labelled)
            for axis in range(2):
                low: cython.double = INFINITY
                high: cython.double = -INFINITY
                for joint in range(joints):
                    if takes_all or pose[3 * joint + 2] > 0:
                        low, high = min(low, pose[3 * joint + axis]), max(high, pose[3 * joint + axis])
                boxes[row, axis], boxes[row, axis + 2] = low, high - low


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sum(terms: cython.p_double, count: Index) -> cython.double:
    """In place, and in numpy's order: the last bit decides between two objects that are equally alike."""
    if count > 128:
        half: Index = count // 16 * 8
        return _sum(terms, half) + _sum(terms + half, count - half)
    total: cython.double = 0
    in_eights: Index = count // 8 * 8
    at: Index
    for at in range(8, in_eights):
        terms[at % 8] += terms[at]
    if in_eights:
        total = (terms[0] + terms[1] + (terms[2] + terms[3])) + (terms[4] + terms[5] + (terms[6] + terms[7]))
    for at in range(in_eights, count):
        total += terms[at]
    return total


def similarity(
    predicted: cython.const[cython.double][::1],
    predicted_starts: cython.const[int64_t][::1],
    labelled: cython.const[cython.double][::1],
    labelled_starts: cython.const[int64_t][::1],
    boxes: cython.const[cython.double][:, ::1],
    area: cython.const[cython.double][::1],
    variances: cython.const[cython.double][::1],
    prediction: cython.const[int32_t][::1],
    candidate: cython.const[int32_t][::1],
    least: cython.double,
    terms: cython.double[::1],
    oks: cython.double[::1],
) -> None:
    """OKS of each pair, or -1 as soon as it is certain to fall short of `least`.

    An object without labelled joints measures the distance to its box, enlarged by its size on each side.
    `terms` (joints,) is scratch.
    """
    joints: Index = variances.shape[0]
    pair: Index
    joint: Index
    with cython.nogil:
        for pair in range(prediction.shape[0]):
            target: Index = candidate[pair]
            pose: cython.p_const_double = cython.address(predicted[predicted_starts[prediction[pair]]])
            truth: cython.p_const_double = cython.address(labelled[labelled_starts[target]])
            box: cython.p_const_double = cython.address(boxes[target, 0])
            scale: cython.double = area[target] + DBL_EPSILON
            visible: Index = 0
            far: Index = 0
            for joint in range(joints):
                x: cython.double = pose[3 * joint] - truth[3 * joint]
                y: cython.double = pose[3 * joint + 1] - truth[3 * joint + 1]
                is_labelled: Index = truth[3 * joint + 2] > 0
                visible += is_labelled
                far += is_labelled & (x * x + y * y > variances[joint] * (6 * scale))
            counted: Index = visible if visible else joints
            allowed_loss: cython.double = (1 - least) * counted + 1e-9
            if 0.95 * far > allowed_loss:  # a far joint's closeness is below exp(-3), which spares most exp
                oks[pair] = -1
                continue
            summed: Index = 0
            for joint in range(joints):
                x, y = pose[3 * joint], pose[3 * joint + 1]
                if not visible:
                    x = max(0.0, box[0] - box[2] - x) + max(0.0, x - (box[0] + box[2] * 2))
                    y = max(0.0, box[1] - box[3] - y) + max(0.0, y - (box[1] + box[3] * 2))
                elif truth[3 * joint + 2] > 0:
                    x, y = x - truth[3 * joint], y - truth[3 * joint + 1]
                else:
                    continue
                error: cython.double = (x * x + y * y) / variances[joint] / scale / 2
                closeness: cython.double = exp(-error) if error < 700 else 0
                terms[summed], summed = closeness, summed + 1
                allowed_loss -= 1 - closeness
                if allowed_loss < 0:
                    break
            oks[pair] = _sum(cython.address(terms[0]), summed) / counted if allowed_loss >= 0 else -1
