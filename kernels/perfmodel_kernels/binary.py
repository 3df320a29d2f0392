"""Any two-operand call of the tensor level, in any of its forms. The device decides which types it takes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel_kernels._binary_reference import reference
from perfmodel_kernels._host import TUNING, Array, type_of
from perfmodel_kernels._streaming import Matrix, Reader, Writer, hand_over, open_pipe, tile_bytes
from perfmodel_kernels._tiling import Tiling, plan_tiling

Op = Literal[
    "add",
    "sub",
    "mul",
    "div",
    "max",
    "min",
    "and",
    "or",
    "mul_add_dst",
    "fused_mul_add",
    "sub_relu",
    "add_relu",
    "fused_mul_add_relu",
    "add_deq_relu",
]
Form = Literal["level2", "level0", "bit_mask", "counter"]

READS_DST = ("mul_add_dst", "fused_mul_add", "fused_mul_add_relu")
MOST_REPEATS = 255


def compute(
    call: Callable[..., None], form: Form, dst: ac.LocalTensor, src0: ac.LocalTensor, src1: ac.LocalTensor, count: int
) -> None:
    if form == "level2":
        call(dst, src0, src1, count)
        return
    lanes = ac.get_vec_len() // max(dst.dtype.size, src0.dtype.size)
    # Dense data: a repeat stride is the blocks that one repeat covers, which is fewer for a narrower type.
    dense = ac.BinaryRepeatParams(1, 1, 1, *(lanes * tensor.dtype.size // 32 for tensor in (dst, src0, src1)))
    if form == "counter":
        ac.set_mask_count()
        call(dst, src0, src1, count, 1, dense)
        ac.set_mask_norm()
        return
    done = 0
    while done < count:
        active = min(lanes, count - done)
        repeats = min((count - done) // active, MOST_REPEATS)
        high, low = divmod((1 << active) - 1, 1 << 64)
        call(dst[done:], src0[done:], src1[done:], [low, high] if form == "bit_mask" else active, repeats, dense)
        done += repeats * active


class Updater(ac.TQueBind):
    """The queue of an operand that is loaded, changed in place and stored. By itself it orders only the two copies."""

    def __init__(self, address: ac.GlobalAddress, tiling: Tiling) -> None:
        super().__init__(ac.TPosition.VECIN, ac.TPosition.VECOUT, 1)
        self.matrix = Matrix(address, tiling.cols)

    def fetch(self, row: int, rows: int, column: int, width: int) -> ac.LocalTensor:
        tile = self.alloc_tensor(self.matrix.dtype)
        self.matrix.load(tile, row, rows, column, width)
        self.enque(tile)
        hand_over(ac.HardEvent.MTE2_V)
        return self.deque(tile.dtype)

    def send(self, tile: ac.LocalTensor, row: int, rows: int, column: int, width: int) -> None:
        hand_over(ac.HardEvent.V_MTE3)
        self.matrix.store(tile, row, rows, column, width)
        self.free_tensor(tile)


def kernel(
    src0: ac.GlobalAddress,
    src1: ac.GlobalAddress,
    dst: ac.GlobalAddress,
    op: Op,
    form: Form,
    deq_scale: float,
    tiling: Tiling,
) -> None:
    call = getattr(ac, f"bitwise_{op}" if op in ("and", "or") else op)
    src0_queue, src1_queue = Reader(src0, tiling), Reader(src1, tiling)
    pipe = open_pipe(tiling, src0_queue, src1_queue)
    dst_queue: Any = Updater(dst, tiling) if op in READS_DST else Writer(dst, tiling)
    pipe.init_buffer(dst_queue, tiling.buffers, tile_bytes(tiling, dst.dtype))
    if op == "add_deq_relu":
        ac.set_deq_scale(deq_scale)
    for column, width in tiling.column_tiles():
        src0_ub, src1_ub = src0_queue.fetch(0, 1, column, width), src1_queue.fetch(0, 1, column, width)
        dst_ub = dst_queue.fetch(0, 1, column, width) if op in READS_DST else dst_queue.blank()
        compute(call, form, dst_ub, src0_ub, src1_ub, width)
        src0_queue.free_tensor(src0_ub)
        src1_queue.free_tensor(src1_ub)
        dst_queue.send(dst_ub, 0, 1, column, width)


def sizes_of(**arrays: Array) -> dict[str, Any]:
    sizes: dict[str, Any] = {}
    for name, type_name in (("dst", "dst_dtype"), ("src1", "dtype"), ("src0", "dtype")):
        if name in arrays:
            sizes |= {"count": arrays[name].size, type_name: type_of(arrays[name])}
    return sizes


@pm.workload(from_inputs=sizes_of, tuning=TUNING)
def binary(
    device: pm.Device,
    op: Op = "add",
    form: Form = "level2",
    count: pm.Count = 1 << 24,
    dtype: ac.DType | None = None,
    dst_dtype: ac.DType | None = None,
    deq_scale: float = 0.1,
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """An operation on two arrays, element by element."""
    dtype = dtype or (ac.int32 if op in ("and", "or", "add_deq_relu") else dst_dtype or ac.float32)
    dst_dtype = dst_dtype or (ac.float16 if op == "add_deq_relu" else dtype)
    tiling = plan_tiling(
        device,
        1,
        count,
        element_bytes=2 * dtype.size + dst_dtype.size,
        input_queues=2,
        tile=tile,
        buffers=buffers,
        cores=cores,
        bypass_l2=bypass_l2,
    )
    # Integers span their whole type, so that they wrap.
    values = (-10, 10) if dtype.is_float else (-30_000, 30_000) if op == "add_deq_relu" else (-(2**63), 2**64)
    src0 = pm.Input("src0", (count,), dtype, values)
    src1 = pm.Input("src1", (count,), dtype, (1, 100) if op == "div" and not dtype.is_float else values)
    dst = pm.InOut("dst", (count,), dst_dtype, values) if op in READS_DST else pm.Output("dst", (count,), dst_dtype)
    return pm.Job(
        kernel,
        (src0, src1, dst, op, form, deq_scale, tiling),
        cores=tiling.cores,
        reference=partial(reference, op=op, deq_scale=deq_scale),
        by_rows=["src0", "src1", "dst"],
        tolerance=pm.Tolerance(ulps=1) if op == "div" and dtype.is_float else "exact",
    )
