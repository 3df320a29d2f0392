"""Estimates the size of the terms that were added up to give a row of results.

Where large terms cancel, a small result carries their rounding errors. Only the results are known here, so the
row's largest result stands for the terms. A mask value such as -1e9 is no such result: it would excuse any error
in the rest of the row, so it has to be left out.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from perfmodel.model.dtypes import Array

ORDINARY = 256.0
"""Magnitudes up to this always count. The tail of an activation lies far below the rest of its row, and still has
errors of the rest's size, so no test by ratios alone could tell that rest from a mask."""

_SHORTEST_ROW, _JOINED_ROW = 16, 64
_TIMES_THE_MEDIAN = 64
_UNLIKELY_BITS = 32
_FILL_SPREAD = 1 + 2**-5


def within_row_scale(needed: Array, indices: Array, actual: Array, expected: Array) -> Array:
    """For the elements at these flat indices, whether the scale of their row is at least `needed`."""
    width = _row_width(expected.shape)
    rows, row_of = np.unique(indices // width, return_inverse=True)
    # If joined rows do not divide the array, the last of them reaches back to have the full width.
    starts = np.minimum(rows * width, expected.size - width)
    got, wanted = (sliding_window_view(array.reshape(-1), width)[starts] for array in (actual, expected))
    return _reaches(needed, row_of, got, wanted)


def _row_width(shape: tuple[int, ...]) -> int:
    """A very short row may have cancelled as a whole, so it is joined with its neighbours."""
    width = shape[-1]
    return width if width >= _SHORTEST_ROW else min(-(-_JOINED_ROW // width) * width, int(np.prod(shape)))


def _reaches(needed: Array, row_of: Array, actual: Array, expected: Array) -> Array:
    sizes = np.abs(expected.astype(np.float64))
    sizes[~np.isfinite(sizes)] = np.nan
    scales = np.max(sizes, axis=1, where=sizes <= ORDINARY, initial=0)
    # Sorting is slow, so it is done only for rows in which larger values could change the answer.
    undecided = (needed > scales[row_of]) & (needed <= np.fmax.reduce(sizes, axis=1)[row_of])
    if len(rows := np.unique(row_of[undecided])):
        # Zeros say nothing of the terms, unless the kernel disagrees with them.
        large = np.where(sizes[rows] == 0, np.abs(actual[rows].astype(np.float64)), sizes[rows])
        large = np.sort(np.where(large > 0, large, np.nan), axis=1)
        scales[rows] = np.maximum(scales[rows], _typical_scales(large))
    reaches: Array = needed <= scales[row_of]
    return reaches


def _typical_scales(sizes: Array) -> Array:
    """The largest magnitude that belongs with the rest of each row. Rows are sorted, and NaN does not count."""
    counts = np.count_nonzero(~np.isnan(sizes), axis=1, keepdims=True)
    places = np.arange(sizes.shape[1])

    # A few huge values stand far above the median.
    is_typical = sizes <= _TIMES_THE_MEDIAN * np.take_along_axis(sizes, (counts - 1) // 2, axis=1)

    # A fill value takes up most of the row, and hardly varies.
    ahead = places + np.maximum(counts // 2, 1)
    later = np.take_along_axis(sizes, np.minimum(ahead, places[-1]), axis=1)
    is_fill = (ahead < counts) & (sizes > ORDINARY) & (later <= sizes * _FILL_SPREAD)
    is_typical &= sizes < np.min(sizes, axis=1, where=is_fill, initial=np.inf, keepdims=True)

    # Many huge values that vary leave more small ones than chance would. Of n sums of size s, the k-th smallest is
    # near s * k / n, and it is t times smaller than that with a probability of about t ** -k. In a row that repeats
    # all its values, as a broadcast does, the repeats are no further evidence.
    distinct = np.cumsum(np.diff(sizes, axis=1, prepend=0) > 0, axis=1)
    independent = np.maximum(distinct, (places + 1) * distinct[:, -1:] / counts)
    plausible = 8 * sizes * counts / (places + 1) * np.exp2(_UNLIKELY_BITS / independent)
    is_plausible = sizes <= np.fmin.reduce(plausible, axis=1, keepdims=True)

    # The small values may also be the tail of an activation, so the large ones still count as ordinary.
    counted = np.where(is_plausible, sizes, np.minimum(sizes, ORDINARY))
    scales: Array = np.max(counted, axis=1, where=is_typical, initial=0)
    return scales
