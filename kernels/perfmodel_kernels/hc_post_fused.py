"""hc_post in one vector function, with the same bits.

Each input is loaded and widened once for all output rows, results are narrowed in registers, and the columns of a
token are shared between cores when tokens are few.
"""

from __future__ import annotations

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels import _hc_post_formula as formula
from perfmodel_kernels._streaming import Matrix, Writer, tile_bytes, tiles
from perfmodel_kernels._tiling import LANES, Tiling, plan_tiling, round_up, ub_pitch

MOST_STREAMS = 8
REGISTERS = 32
NARROWEST_PIECE = 512


def row_groups(hc: int) -> list[range]:
    """The output rows that one pass makes: as many as have room in the registers for their weights and totals."""
    fitting = (REGISTERS - (hc + 1)) // (hc + 2)
    size = ac.ceil_div(hc, ac.ceil_div(hc, fitting))
    return [range(first, min(first + size, hc)) for first in range(0, hc, size)]


def pieces(width: int) -> list[tuple[int, int]]:
    """A wide tile is computed and stored in halves, so that HBM has stores to serve once the loads run out."""
    half = round_up(width // 2, LANES)
    return [(0, half), (half, width - half)] if half >= NARROWEST_PIECE else [(0, width)]


@ac.vector_function
def mix(
    y: ac.Pointer,
    x: ac.Pointer,
    residual: ac.Pointer,
    post: ac.Pointer,
    comb: ac.Pointer,
    hc: int,
    tokens: int,
    width: int,
    pitch: int,
) -> None:
    """`pitch` is that of x and the residual, whose rows can be wider than this piece of y."""
    y_pitch, order = ub_pitch(width, x.dtype), formula.stream_order(hc)
    every_lane = reg.create_mask(ac.float32)

    def weights_of(token: int, row: int) -> list[reg.RegTensor]:
        places = [*(comb + ((token * hc + stream) * hc + row) for stream in order), post + (token * hc + row)]
        return [f32.load(place, every_lane, broadcast=True) for place in places]

    for token in reg.loop(tokens):
        sources = [*(residual + (token * hc + stream) * pitch for stream in order), x + token * pitch]
        for rows in row_groups(hc):
            weights = {row: weights_of(token, row) for row in rows}
            totals = {row: reg.RegTensor(ac.float32) for row in rows}
            for column, mask in f32.vectors(width):
                # Going stream by stream puts the rows' independent multiply-adds side by side.
                for term, source in enumerate(sources):
                    value = f32.load(source + column, mask)
                    for row in rows:
                        (reg.mul_add_dst if term else reg.mul)(totals[row], value, weights[row][term], mask)
                for row in rows:
                    f32.store(y + ((token * hc + row) * y_pitch + column), totals[row], mask)


@ac.tiling_by_pointer
def kernel(
    x: ac.GlobalAddress,
    residual: ac.GlobalAddress,
    post: ac.GlobalAddress,
    comb: ac.GlobalAddress,
    y: ac.GlobalAddress,
    hc: int,
    tiling: Tiling,
) -> None:
    x_gm, residual_gm = (Matrix(address, tiling.cols, tiling.bypass_l2) for address in (x, residual))
    post_gm, comb_gm = ac.GlobalTensor(post), ac.GlobalTensor(comb)

    # One slot holds all four inputs, which saves three hand-overs a tile. These are its byte offsets.
    residual_at = tile_bytes(tiling, x.dtype)
    post_at = residual_at * (1 + hc)
    comb_at = post_at + round_up(tiling.tile_rows * hc * post.dtype.size, 32)
    pipe, inputs, y_queue = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1), Writer(y, tiling)
    pipe.init_buffer(inputs, tiling.buffers, comb_at + tiling.tile_rows * hc * hc * comb.dtype.size)
    pipe.init_buffer(y_queue, tiling.buffers, hc * tile_bytes(tiling, y.dtype))

    for token, tokens, column, width in tiles(tiling):
        slot = inputs.alloc_tensor(ac.uint8)
        x_ub = slot[:residual_at].reinterpret_cast(x.dtype)
        residual_ub = slot[residual_at:post_at].reinterpret_cast(x.dtype)
        post_ub = slot[post_at:comb_at].reinterpret_cast(post.dtype)
        comb_ub = slot[comb_at:].reinterpret_cast(comb.dtype)
        # Small copies go first. Behind a large one, they would join the back of the memory's backlog.
        for weights_ub, weights_gm, count in ((post_ub, post_gm, hc), (comb_ub, comb_gm, hc * hc)):
            size = tokens * count * post.dtype.size
            ac.data_copy_pad(weights_ub, weights_gm[token * count :], ac.DataCopyExtParams(1, size))
        x_gm.load(x_ub, token, tokens, column, width)
        residual_gm.load(residual_ub, token * hc, tokens * hc, column, width)
        inputs.enque(slot)
        slot, pitch = inputs.deque(ac.uint8), ub_pitch(width, x.dtype)
        for offset, piece in pieces(width):
            y_ub = y_queue.blank()
            mix(y_ub, x_ub[offset:], residual_ub[offset:], post_ub, comb_ub, hc, tokens, piece, pitch)
            y_queue.send(y_ub, token * hc, tokens * hc, column + offset, piece)
        inputs.free_tensor(slot)


@pm.workload(
    from_inputs=formula.sizes_of,
    tuning={"tile": [256, 512, 1024, 2048, 4096], "buffers": [1, 2, 3], "cores": [16, 32, 48, 64]},
)
def hc_post_fused(
    device: pm.Device,
    tokens: pm.Count = 4096,
    d: pm.Count = 4096,
    hc: pm.Count = 4,
    dtype: ac.DType = ac.bfloat16,
    coef_dtype: ac.DType = ac.float32,
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """hc_post in one pass: the same bits at any shape, and faster on few tokens."""
    f32.check_type("dtype", dtype)
    if hc > MOST_STREAMS:
        raise pm.InputError(f"hc must be between 1 and {MOST_STREAMS}, not {hc}")
    tiling = plan_tiling(
        device,
        tokens,
        d,
        element_bytes=(2 * hc + 1) * dtype.size,
        row_bytes=hc * (hc + 1) * coef_dtype.size,
        most_tile_rows=64,
        tile=tile,
        buffers=buffers,
        cores=cores,
        bypass_l2=bypass_l2,
    )
    args = (*formula.tensors(tokens, d, hc, dtype, coef_dtype), hc, tiling)
    return pm.Job(
        kernel, args, cores=tiling.cores, reference=formula.reference, by_rows=formula.INPUTS, tolerance="exact"
    )
