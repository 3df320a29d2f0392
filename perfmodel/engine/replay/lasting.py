"""Which bytes of an array are still undefined when a launch ends, for the launches that follow."""

from __future__ import annotations

import numpy as np

from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import difference, union


def update_undefined_ranges(gm: GlobalMemory, accesses: GmAccesses) -> None:
    """A plain store defines its bytes, unless what it stored was undefined too."""
    for array in gm.arrays:
        if array.undefined_ranges is None:
            continue
        starts, ends = array.undefined_ranges
        if len(starts):
            stores = np.flatnonzero((accesses.array == array.index) & accesses.writes & (accesses.atomic == 0))
            for _, lows, highs in accesses.where(stores).ranges.windows() if len(stores) else ():
                starts, ends = difference(starts, ends, lows - array.base, highs - array.base)
        if gm.has_data and gm.taint(array)[0]:
            edges = np.flatnonzero(np.diff(gm.tags(array) > 0, prepend=False, append=False))
            starts, ends = union(np.append(starts, edges[::2]), np.append(ends, edges[1::2]))
        array.undefined_ranges = starts, ends
