"""The kernel behind softmax and rms_norm: measure each row, then rescale it by what was measured.

Rows that fit in a tile are read once, several to a tile. A longer row is read twice, and the measurements of its
tiles are merged in UB. Cores that share such a row exchange their measurements through a workspace.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._streaming import Reader, Writer, hand_over, open_pipe
from perfmodel_kernels._tiling import LANES, Tiling, ub_pitch

Measurements: TypeAlias = tuple[reg.RegTensor, reg.RegTensor]
"""Two numbers that describe part of a row, each in every lane."""

_BLOCK = 8
_RECORD = 2 * _BLOCK
"""The f32 elements that measurements take in memory: a block each."""


class Steps(NamedTuple):
    """The register-level code of one normalisation. Each step also gets a mask of every lane."""

    measure: Callable[[ac.Pointer, int, reg.MaskReg], Measurements]
    """Of `(x, width)`."""
    merge: Callable[[Measurements, Measurements, reg.MaskReg], None]
    """Takes the second part of a row into the measurements of the first."""
    rescale: Callable[..., None]
    """Of `(out, x, width, measurements, every_lane, weight, *settings)`."""


def workspace_for(tiling: Tiling) -> pm.Workspace | None:
    return pm.Workspace("workspace", (tiling.cores, _RECORD), ac.float32) if tiling.strips > 1 else None


def additions(tiling: Tiling) -> int:
    """The roundings on the longest path through a row's sum: along a tile, across lanes, over tiles and cores."""
    return ac.ceil_div(tiling.tile_cols, LANES) + 6 + ac.ceil_div(tiling.strip_cols, tiling.tile_cols) + tiling.strips


def across_lanes(value: reg.RegTensor, kind: reg.ReduceType, every_lane: reg.MaskReg) -> reg.RegTensor:
    """The sum or maximum of all lanes, in every lane."""
    result = reg.RegTensor(ac.float32)
    reg.reduce(result, value, every_lane, kind)
    reg.duplicate(result, result, every_lane)
    return result


def _recall(record: ac.Pointer, every_lane: reg.MaskReg) -> Measurements:
    return f32.load(record, every_lane, broadcast=True), f32.load(record + _BLOCK, every_lane, broadcast=True)


def _save(record: ac.Pointer, measurements: Measurements) -> None:
    one_block = reg.create_mask(ac.float32, reg.MaskPattern.VL8)
    for index, value in enumerate(measurements):
        f32.store(record + index * _BLOCK, value, one_block)


def _exchange(own: ac.LocalTensor, gathered: ac.LocalTensor, workspace: ac.GlobalAddress, row: int, parts: int) -> None:
    """Publishes this core's record, and gathers those of all the cores on its row."""
    records = ac.GlobalTensor(workspace)
    hand_over(ac.HardEvent.V_MTE3)
    ac.data_copy(records[ac.get_block_idx() * _RECORD :], own, _RECORD)
    ac.sync_all()
    ac.data_copy(gathered, records[row * parts * _RECORD :], parts * _RECORD)
    hand_over(ac.HardEvent.MTE2_V)


def normalising_kernel(steps: Steps) -> Callable[..., None]:
    """A kernel of `(input, weight or None, out, workspace, tiling, *settings)`."""

    @ac.vector_function
    def normalise_rows(out: ac.Pointer, x: ac.Pointer, rows: int, width: int, *rest: Any) -> None:
        every_lane, pitch = reg.create_mask(ac.float32), ub_pitch(width, x.dtype)
        for row in reg.loop(rows):
            measurements = steps.measure(x + row * pitch, width, every_lane)
            steps.rescale(out + row * pitch, x + row * pitch, width, measurements, every_lane, *rest)

    @ac.vector_function
    def measure_part(record: ac.Pointer, x: ac.Pointer, width: int, earlier_parts: int) -> None:
        every_lane = reg.create_mask(ac.float32)
        measurements = steps.measure(x, width, every_lane)
        for _ in reg.loop(earlier_parts):
            steps.merge(measurements, _recall(record, every_lane), every_lane)
        _save(record, measurements)

    @ac.vector_function
    def merge_parts(record: ac.Pointer, gathered: ac.Pointer, parts: int) -> None:
        every_lane = reg.create_mask(ac.float32)
        measurements = _recall(gathered, every_lane)
        for part in reg.loop(parts - 1):
            steps.merge(measurements, _recall(gathered + (part + 1) * _RECORD, every_lane), every_lane)
        _save(record, measurements)

    @ac.vector_function
    def rescale_part(out: ac.Pointer, x: ac.Pointer, record: ac.Pointer, width: int, *rest: Any) -> None:
        every_lane = reg.create_mask(ac.float32)
        steps.rescale(out, x, width, _recall(record, every_lane), every_lane, *rest)

    def kernel(
        input: ac.GlobalAddress,
        weight: ac.GlobalAddress | None,
        out: ac.GlobalAddress,
        workspace: ac.GlobalAddress | None,
        tiling: Tiling,
        *settings: Any,
    ) -> None:
        input_queue, out_queue = Reader(input, tiling), Writer(out, tiling)
        pipe, cols = open_pipe(tiling, input_queue, out_queue), tiling.cols
        is_cut = tiling.tile_cols < cols
        weight_queue = None if weight is None else Reader(weight, tiling._replace(bypass_l2=False))
        if weight_queue is not None:
            slots = tiling.buffers if is_cut else 1
            pipe.init_buffer(weight_queue, slots, tiling.tile_cols * weight_queue.matrix.dtype.size)

        def fetch_weights(column: int, width: int) -> ac.LocalTensor | None:
            return None if weight_queue is None else weight_queue.fetch(0, 1, column, width)

        def free_weights(weight_ub: ac.LocalTensor | None) -> None:
            if weight_queue is not None and weight_ub is not None:
                weight_queue.free_tensor(weight_ub)

        if not is_cut:
            weight_ub = fetch_weights(0, cols)
            for row, rows in tiling.row_tiles():
                input_ub, out_ub = input_queue.fetch(row, rows, 0, cols), out_queue.blank()
                normalise_rows(out_ub, input_ub, rows, cols, weight_ub, *settings)
                input_queue.free_tensor(input_ub)
                out_queue.send(out_ub, row, rows, 0, cols)
            free_weights(weight_ub)
            return

        records = ac.TBuf()
        pipe.init_buffer(records, (1 + tiling.strips) * _RECORD * ac.float32.size)
        record, gathered = records.get(ac.float32, _RECORD), records.get(ac.float32)[_RECORD:]
        for row, _ in tiling.row_tiles():
            for index, (column, width) in enumerate(tiling.column_tiles()):
                input_ub = input_queue.fetch(row, 1, column, width)
                measure_part(record, input_ub, width, min(index, 1))
                input_queue.free_tensor(input_ub)
            if workspace is not None:
                _exchange(record, gathered, workspace, row, tiling.strips)
                merge_parts(record, gathered, tiling.strips)
            for column, width in tiling.column_tiles():
                input_ub, weight_ub = input_queue.fetch(row, 1, column, width), fetch_weights(column, width)
                out_ub = out_queue.blank()
                rescale_part(out_ub, input_ub, record, width, weight_ub, *settings)
                input_queue.free_tensor(input_ub)
                free_weights(weight_ub)
                out_queue.send(out_ub, row, 1, column, width)

    return kernel
