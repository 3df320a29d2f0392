"""hc_post as vLLM-Ascend runs it on the 950: the same buffers, queue order and instructions, defects included."""

from __future__ import annotations

from typing import NamedTuple

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _hc_post_formula as formula

LANES = 64
STREAMS = 4
"""The vector code always reads this many residual streams, whatever hc is."""
WIDEN = reg.CastTrait(reg.RegLayout.ZERO)


class Tiling(NamedTuple):
    """The first `front_cores` take `front_tokens` tokens each, and the others one fewer."""

    front_cores: int
    front_tokens: int
    hc: int
    d: int
    tile: int
    buffers: int


def padded(width: int) -> int:
    """The kernel's idea of a row's pitch: whole blocks of f32, though its rows hold 16-bit data."""
    return ac.ceil_div(width, 8) * 8


@ac.vector_function
def accumulate(
    sums: ac.Pointer,
    x: ac.Pointer,
    residual: ac.Pointer,
    post: ac.Pointer,
    comb: ac.Pointer,
    hc: int,
    width: int,
) -> None:
    pitch, remaining = padded(width), reg.Counter(hc * width)
    # Index STREAMS is x with its weight from post; the lower ones are residual streams with theirs from comb.
    weights, values = ([reg.RegTensor(ac.float32) for _ in range(STREAMS + 1)] for _ in range(2))
    raw_weights = [reg.RegTensor(post.dtype) for _ in range(STREAMS + 1)]
    raw_values = [reg.RegTensor(x.dtype) for _ in range(STREAMS + 1)]
    total = reg.RegTensor(ac.float32)
    every_lane = reg.create_mask(ac.float32)

    def mix(row: int, column: int, mask: reg.MaskReg) -> None:
        reg.load_align(raw_values[STREAMS], x + column, dist=reg.LoadDist.DIST_UNPACK_B16)
        for stream in range(STREAMS):
            reg.load_align(raw_values[stream], residual + (stream * pitch + column), dist=reg.LoadDist.DIST_UNPACK_B16)
        for value, raw in zip(values, raw_values, strict=True):
            reg.cast(value, raw, mask, WIDEN)
        first, *rest = formula.stream_order(STREAMS)
        reg.mul(total, values[first], weights[first], mask)
        for stream in (*rest, STREAMS):
            reg.mul_add_dst(total, values[stream], weights[stream], mask)
        reg.store_align(sums + (row * pitch + column), total, mask)

    for row in reg.loop(hc):
        mask = reg.update_mask(ac.float32, remaining)  # once a row, so rows narrower than a register lose lanes
        places = [*(comb + (stream * hc + row) for stream in range(STREAMS)), post + row]
        if post.dtype is ac.float32:
            for weight, place in zip(weights, places, strict=True):
                reg.load_align(weight, place, dist=reg.LoadDist.DIST_BRC_B32)
        else:
            for raw, place in zip(raw_weights, places, strict=True):
                reg.load_align(raw, place, dist=reg.LoadDist.DIST_BRC_B16)
            for weight, raw in zip(weights, raw_weights, strict=True):
                reg.cast(weight, raw, every_lane, WIDEN)
        for vector in reg.loop(width // LANES):
            mix(row, vector * LANES, mask)
        for _ in reg.loop(1 if width % LANES else 0):
            mix(row, width // LANES * LANES, mask)


def fetch(queue: ac.TQue, source: ac.GlobalTensor, rows: int, width: int, gap: int = 0) -> ac.LocalTensor:
    tensor, size = queue.alloc_tensor(source.dtype), source.dtype.size
    ac.data_copy_pad(tensor, source, ac.DataCopyExtParams(rows, width * size, gap * size))
    queue.enque(tensor)
    return queue.deque(source.dtype)


def kernel(
    x: ac.GlobalAddress,
    residual: ac.GlobalAddress,
    post: ac.GlobalAddress,
    comb: ac.GlobalAddress,
    y: ac.GlobalAddress,
    tiling: Tiling,
) -> None:
    front_cores, tokens, hc, d, tile, buffers = tiling
    core = ac.get_block_idx()
    first = core * tokens
    if core >= front_cores:
        tokens -= 1
        first = core * tokens + front_cores
    x_gm, residual_gm = ac.GlobalTensor(x + first * d), ac.GlobalTensor(residual + first * hc * d)
    post_gm, comb_gm = ac.GlobalTensor(post + first * hc), ac.GlobalTensor(comb + first * hc * hc)
    y_gm = ac.GlobalTensor(y + first * hc * d)

    pipe, size, coef_size = ac.TPipe(), x.dtype.size, post.dtype.size
    x_queue, residual_queue, post_queue, comb_queue = (ac.TQue(ac.TPosition.VECIN, 1) for _ in range(4))
    y_queue, accumulator = ac.TQue(ac.TPosition.VECOUT, 1), ac.TBuf()
    pipe.init_buffer(x_queue, buffers, padded(tile) * size)
    pipe.init_buffer(residual_queue, buffers, hc * padded(tile) * size)
    pipe.init_buffer(post_queue, buffers, hc * coef_size)
    pipe.init_buffer(comb_queue, buffers, hc * hc * coef_size)
    pipe.init_buffer(y_queue, buffers, hc * padded(tile) * size)
    pipe.init_buffer(accumulator, hc * padded(tile) * ac.float32.size)
    sums = accumulator.get(ac.float32)

    for token in range(tokens):
        post_ub = fetch(post_queue, post_gm[token * hc :], 1, hc)
        comb_ub = fetch(comb_queue, comb_gm[token * hc * hc :], 1, hc * hc)
        for column in range(0, d, tile):
            width = min(tile, d - column)
            start, gap = token * hc * d + column, padded(d) - width
            x_ub = fetch(x_queue, x_gm[token * d + column :], 1, width)
            residual_ub = fetch(residual_queue, residual_gm[start:], hc, width, gap)
            accumulate(sums, x_ub, residual_ub, post_ub, comb_ub, hc, width)
            y_ub = y_queue.alloc_tensor(y.dtype)
            ac.cast(y_ub, sums, ac.RoundMode.CAST_RINT, hc * tile)
            y_queue.enque(y_ub)
            y_ub = y_queue.deque(y.dtype)
            ac.data_copy_pad(y_gm[start:], y_ub, ac.DataCopyExtParams(hc, width * size, 0, gap * size))
            y_queue.free_tensor(y_ub)
            residual_queue.free_tensor(residual_ub)
            x_queue.free_tensor(x_ub)
        comb_queue.free_tensor(comb_ub)
        post_queue.free_tensor(post_ub)


def defect(d: int, hc: int, tile: int) -> str | None:
    """Why the kernel is wrong at this shape, if it is."""
    if hc != STREAMS:
        return f"its vector code always sums {STREAMS} streams, and hc is {hc}"
    if d % 8:
        return f"it takes rows in GM to be {padded(d)} elements apart, and d is {d}"
    if d % 16:
        return f"d={d} is not a multiple of 16, so its copies and its vector code disagree on the row pitch in UB"
    if tile % LANES:
        return f"tile={tile} is not a multiple of {LANES}, so its last vector is stored past the accumulator"
    if 0 < d % tile < LANES:
        return f"its last tile is {d % tile} wide, and below {LANES} its mask drops the lanes of later rows"
    return None


@pm.workload(from_inputs=formula.sizes_of, tuning={"tile": [512, 1024, 2048, 3072, 3584, 4096], "buffers": [1, 2, 3]})
def hc_post(
    device: pm.Device,
    tokens: pm.Count = 4096,
    d: pm.Count = 4096,
    hc: pm.Count = 4,
    dtype: ac.DType = ac.bfloat16,
    coef_dtype: ac.DType = ac.float32,
    tile: pm.Count = 4096,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    allow_defects: bool = False,
) -> pm.Job:
    """Mixes DeepSeek-V4's residual streams, as the vLLM-Ascend kernel does."""
    if dtype not in (ac.bfloat16, ac.float16):
        raise pm.InputError(f"dtype must be bf16 or f16, not {dtype}; hc_post_fused also takes f32")
    if not allow_defects and (cause := defect(d, hc, tile)):
        raise pm.InputError(
            f"hc_post is wrong at this shape: {cause}. Use hc_post_fused, or allow_defects=true to see the fault"
        )
    used = min(tokens, pm.checked_cores(cores or device.chip.cores, device))
    front_tokens = ac.ceil_div(tokens, used)
    tiling = Tiling(tokens - (front_tokens - 1) * used, front_tokens, hc, d, tile, buffers)
    args = (*formula.tensors(tokens, d, hc, dtype, coef_dtype), tiling)
    return pm.Job(kernel, args, cores=used, reference=formula.reference, by_rows=formula.INPUTS, tolerance="exact")
