"""Output bytes that no core writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from perfmodel.engine.checks.undefined import rounded_down
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import covered_before, union
from perfmodel.model.program import GlobalArray, Program

_MOST_SITES = 4096


def never_written(
    arrays: Sequence[GlobalArray], accesses: GmAccesses, programs: Sequence[Program], *, has_data: bool
) -> Iterator[Finding]:
    """Gaps in declared outputs, and in any array, what a rounded-down copy was asked to write."""
    stores = accesses.where(np.flatnonzero(accesses.writes))

    def site(row: int) -> str:
        return stores.site_of(row, programs, arrays)

    explained = set()
    rounded = np.flatnonzero(stores.dropped_bytes)
    first = stores.start[rounded] + stores.burst_bytes[rounded]
    for row in rounded[_missing(stores, first, first + stores.dropped_bytes[rounded]) > 0].tolist():
        array, dropped = arrays[stores.array[row]], int(stores.dropped_bytes[row])
        if not array.is_workspace:
            explained.add(array)
            message = f"{dropped // array.dtype.size} elements of '{array.name}' are never written each time: "
            message += rounded_down(int(stores.burst_bytes[row]), dropped)
            yield Finding("undefined_output", message, (site(row),), cores=(int(stores.core[row]),))

    outputs = [array for array in arrays if array.is_output and array not in explained]
    starts, ends = np.array([(array.base, array.base + array.nbytes) for array in outputs], np.int64).reshape(-1, 2).T
    gaps = uncleared = _missing(stores, starts, ends)
    if not has_data and stores.atomic.any():  # with data, the tags of undefined bytes tell this more exactly
        uncleared = _missing(stores.where(np.flatnonzero(stores.atomic == 0)), starts, ends)
    for array, missing, not_cleared in zip(outputs, gaps.tolist(), uncleared.tolist(), strict=True):
        own = np.flatnonzero(stores.array == array.index) if not_cleared else rounded[:0]
        amount = f"of {array.nbytes // array.dtype.size:,} elements of output '{array.name}'"
        if missing:
            index = [int(at) for at in np.unravel_index(_first_gap(stores, array) // array.dtype.size, array.shape)]
            message = (
                f"{-(-missing // array.dtype.size):,} {amount} are never written, the first at {index}; "
                "check the tiling and the last tile"
            )
            yield Finding("undefined_output", message, tuple(sorted(set(map(site, own[:_MOST_SITES])))))
        elif not_cleared:
            message = (
                f"{-(-not_cleared // array.dtype.size):,} {amount} get only atomic stores; "
                "the device does not clear them, so clear them first"
            )
            sites = set(map(site, own[stores.atomic[own] > 0][:_MOST_SITES]))
            yield Finding("undefined_output", message, tuple(sorted(sites)))


def _missing(stores: GmAccesses, starts: Array, ends: Array) -> Array:
    """How many bytes of each range no store covers."""
    missing: Array = ends - starts
    for _, lows, highs in stores.ranges.windows() if len(starts) else ():
        covered = union(lows, highs)
        missing -= covered_before(*covered, ends) - covered_before(*covered, starts)
    return missing


def _first_gap(stores: GmAccesses, array: GlobalArray) -> int:
    """The offset of the first byte that no store covers."""
    address = array.base
    for _, lows, highs in stores.ranges.windows():
        starts, ends = union(lows, highs)
        address = int(ends[(starts <= address) & (address < ends)].max(initial=address))
    return address - array.base
