"""How long an N-dimensional load holds its pipe, however quick the memory is. `docs/layouts.md` describes the model."""

from __future__ import annotations

from operator import attrgetter

from perfmodel.model.device.system import NdDma
from perfmodel.model.nd_loads import NdLoad


def nd_load_cycles(load: NdLoad, unit: NdDma) -> float:
    """The unit fills UB row by row. A row runs along the loop with the shortest stride in UB, wherever that stands."""
    row = min((axis for axis in load.axes if axis.padded_size > 1), key=attrgetter("ub_pitch"), default=load.axes[0])
    rows, size = load.elements // row.padded_size, load.elements * load.element_bytes
    if row.ub_pitch == load.element_bytes >= row.gm_pitch:
        return max(rows * unit.row_cycles, size / unit.gapless_rate)
    return rows * unit.strided_row_cycles + load.elements / unit.strided_rate + size / unit.gapless_rate
