"""The kernel behind softmax and rms_norm: measure each row, then rescale it by what was measured.

Rows that fit in a tile are read once, several to a tile. A longer row is read twice, and its measurements wait
in UB from tile to tile.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._streaming import Reader, Writer, open_pipe
from perfmodel_kernels._tiling import LANES, Tiling, ub_pitch

Measurements: TypeAlias = tuple[reg.RegTensor, reg.RegTensor]


def additions(tiling: Tiling) -> int:
    """The roundings on the longest path through a row's sum: along a tile, from tile to tile and across lanes."""
    return ac.ceil_div(tiling.tile_cols, LANES) + ac.ceil_div(tiling.cols, tiling.tile_cols) + 6


def across_lanes(value: reg.RegTensor, kind: reg.ReduceType, every_lane: reg.MaskReg) -> reg.RegTensor:
    """The sum or maximum of all lanes, in every lane."""
    result = reg.RegTensor(ac.float32)
    reg.reduce(result, value, every_lane, kind)
    reg.duplicate(result, result, every_lane)
    return result


def normalising_kernel(
    measure: Callable[[ac.Pointer, int, Measurements | None, reg.MaskReg], Measurements],
    rescale: Callable[..., None],
) -> Callable[..., None]:
    """A kernel of `(input, weight or None, out, tiling, *settings)`, from two pieces of register-level code.

    `measure(x, width, earlier, every_lane)` adds part of a row to the measurements of its earlier parts, if any.
    `rescale(out, x, width, measurements, every_lane, weight, *settings)` writes part of a row.
    """

    @ac.vector_function
    def normalise_rows(out: ac.Pointer, x: ac.Pointer, rows: int, width: int, *rest: Any) -> None:
        every_lane, pitch = reg.create_mask(ac.float32), ub_pitch(width, x.dtype)
        for row in reg.loop(rows):
            measurements = measure(x + row * pitch, width, None, every_lane)
            rescale(out + row * pitch, x + row * pitch, width, measurements, every_lane, *rest)

    def recall(saved: ac.Pointer, every_lane: reg.MaskReg) -> Measurements:
        return f32.load(saved, every_lane), f32.load(saved + LANES, every_lane)

    @ac.vector_function
    def measure_part(saved: ac.Pointer, x: ac.Pointer, width: int, is_first: bool) -> None:
        every_lane = reg.create_mask(ac.float32)
        earlier = None if is_first else recall(saved, every_lane)
        for index, value in enumerate(measure(x, width, earlier, every_lane)):
            f32.store(saved + index * LANES, value, every_lane)

    @ac.vector_function
    def rescale_part(out: ac.Pointer, x: ac.Pointer, saved: ac.Pointer, width: int, *rest: Any) -> None:
        every_lane = reg.create_mask(ac.float32)
        rescale(out, x, width, recall(saved, every_lane), every_lane, *rest)

    def kernel(
        input: ac.GlobalAddress, weight: ac.GlobalAddress | None, out: ac.GlobalAddress, tiling: Tiling, *settings: Any
    ) -> None:
        input_queue, out_queue = Reader(input, tiling), Writer(out, tiling)
        pipe, cols = open_pipe(tiling, input_queue, out_queue), tiling.cols
        is_cut = tiling.tile_cols < cols
        weight_queue = None if weight is None else Reader(weight, tiling._replace(bypass_l2=False))
        if weight_queue is not None:
            slots = tiling.buffers if is_cut else 1
            pipe.init_buffer(weight_queue, slots, tiling.tile_cols * weight_queue.matrix.dtype.size)

        def weights(column: int, width: int) -> ac.LocalTensor | None:
            return None if weight_queue is None else weight_queue.fetch(0, 1, column, width)

        def release(weight_ub: ac.LocalTensor | None) -> None:
            if weight_queue is not None and weight_ub is not None:
                weight_queue.free_tensor(weight_ub)

        if not is_cut:
            weight_ub = weights(0, cols)
            for row, rows in tiling.row_tiles():
                input_ub, out_ub = input_queue.fetch(row, rows, 0, cols), out_queue.blank()
                normalise_rows(out_ub, input_ub, rows, cols, weight_ub, *settings)
                input_queue.free_tensor(input_ub)
                out_queue.send(out_ub, row, rows, 0, cols)
            release(weight_ub)
            return

        measurements = ac.TBuf()
        pipe.init_buffer(measurements, 2 * LANES * ac.float32.size)
        saved = measurements.get(ac.float32)
        for row, _ in tiling.row_tiles():
            for column, width in tiling.column_tiles():
                input_ub = input_queue.fetch(row, 1, column, width)
                measure_part(saved, input_ub, width, column == 0)
                input_queue.free_tensor(input_ub)
            for column, width in tiling.column_tiles():
                input_ub, weight_ub = input_queue.fetch(row, 1, column, width), weights(column, width)
                out_ub = out_queue.blank()
                rescale_part(out_ub, input_ub, saved, width, weight_ub, *settings)
                input_queue.free_tensor(input_ub)
                release(weight_ub)
                out_queue.send(out_ub, row, 1, column, width)

    return kernel
