"""The track ids of other people's trackers, in one type."""

from typing import Any

import numpy as np

from maf_core import InputError

UNTRACKED = -1


def track_ids(given: Any) -> np.ndarray:
    """Returns int64 ids that are equal where the given ones are. They may be negative, and -1 is on no track.

    None and NaN are on no track too, and so is an unsigned id of all ones, which is how DeepStream writes -1.
    """
    ids = np.asarray(given) if isinstance(given, np.ndarray) else np.array(given, object)
    if ids.dtype.kind == "u" and ids.itemsize > 1:  # an 8-bit counter really gets to 255
        return np.where(ids == np.iinfo(ids.dtype).max, UNTRACKED, ids.astype(np.int64))
    if ids.dtype.kind in "iu":
        return ids.astype(np.int64)
    try:
        return np.array([_in_64_bits(value) for value in ids.tolist()], np.int64)
    except (TypeError, ValueError, OverflowError):
        raise InputError("tracker_id: should be whole numbers, with -1 for a box that is on no track") from None


def _in_64_bits(value: Any) -> int:
    if value is None or value != value:
        return UNTRACKED
    whole = int(value)
    if whole != value and not isinstance(value, str):
        raise ValueError(value)
    if -(2**63) <= whole < 2**64:
        return whole - 2**64 * (whole >= 2**63)
    return hash(whole)  # a UUID's low bits alone may be those of every other
