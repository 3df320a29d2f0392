"""Transposes within UB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg.emit import emit
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.ascendc.tensor_ops.operands import blocks_on
from perfmodel.ascendc.tensor_ops.repeats import lanes_of
from perfmodel.ascendc.tensor_ops.ub_copy import copy_within_ub
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.engine.vector.table.transposing import BLOCKS
from perfmodel.model.dtypes import SIGNED, UNSIGNED, DType, as_dtype, uint8, uint16
from perfmodel.model.errors import fault
from perfmodel.model.vector.ir import BLOCK_BYTES

BlockList = Sequence[Pointer | int] | LocalTensor
"""Sixteen tensors or byte addresses, or a tensor of u64 that holds sixteen addresses."""
_Place = tuple[int, int]
"""A block: which of the call's pointers it belongs to, and how many blocks it lies behind that."""
_HALF = BLOCK_BYTES // 2


@dataclass(slots=True)
class TransDataTo5HDParams:
    """The strides count blocks. The two halves apply to 8-bit types alone."""

    dst_high_half: bool = False
    src_high_half: bool = False
    repeat_times: int = 1
    dst_rep_stride: int = 0
    src_rep_stride: int = 0


class TransposeType(Enum):
    TRANSPOSE_TYPE_NONE = auto()
    TRANSPOSE_ND2ND_B16 = auto()
    TRANSPOSE_NCHW2NHWC = auto()
    TRANSPOSE_NHWC2NCHW = auto()


@dataclass(slots=True)
class TransposeParamsExt:
    n_size: int = 0
    c_size: int = 0
    h_size: int = 0
    w_size: int = 0
    transpose_type: TransposeType = TransposeType.TRANSPOSE_ND2ND_B16


def trans_data_to_5hd(
    dst_list: BlockList, src_list: BlockList, params: TransDataTo5HDParams, *, dtype: DType | None = None
) -> None:
    """Each repeat takes the blocks of `src_list` as the rows of a matrix, and writes its columns to `dst_list`.

    A single repeat starts one stride on from the lists. Lists of addresses need a `dtype`.
    """
    name = "trans_data_to_5hd"
    dsts, srcs = _blocks(dst_list, dtype), _blocks(src_list, dtype)
    check_types(scalar_core(), name, "level0", dsts[0], *dsts, *srcs)
    if not isinstance(src_list, Sequence) or isinstance(src_list[0], int):
        srcs = _from_one_tensor(srcs)
    times = field_value("repeat_times", params.repeat_times, 8)
    dst_stride = field_value("dst_rep_stride", params.dst_rep_stride, 16)
    src_stride = field_value("src_rep_stride", params.src_rep_stride, 16)
    if times == 1:
        dsts, srcs = [blocks_on(each, dst_stride) for each in dsts], [blocks_on(each, src_stride) for each in srcs]
    halves = (bool(params.dst_high_half), bool(params.src_high_half)) if dsts[0].dtype.size == 1 else (False, False)
    if times:
        _issue(name, dsts, srcs, times, dst_stride, src_stride, *halves)


def _blocks(listed: BlockList, dtype: DType | None) -> list[Any]:
    if isinstance(listed, LocalTensor):
        listed = [int(listed.get_value(index)) for index in range(BLOCKS)]
    if len(listed) != BLOCKS:
        raise unsupported(f"trans_data_to_5hd takes lists of {BLOCKS} blocks, not {len(listed)}")
    blocks: list[LocalTensor] = []
    for entry in listed:
        if isinstance(entry, Pointer):
            blocks.append(LocalTensor.at(entry.dtype, entry.address, entry.limit, entry.allocation))
        elif dtype is None:
            raise TypeError("trans_data_to_5hd needs dtype= when it is given addresses")
        elif blocks and (last := blocks[-1]).allocation.start <= entry < last.limit:
            blocks.append(LocalTensor.at(last.dtype, int(entry), last.limit, last.allocation))
        else:
            blocks.append(LocalTensor.at_address(as_dtype(dtype), int(entry)))
    return blocks


def _from_one_tensor(blocks: list[Any]) -> list[Any]:
    """Evenly spaced addresses are the rows of one tensor, even where the last rows run on into another."""
    first = blocks[0]
    if len({b.address - a.address for a, b in pairwise(blocks)}) > 1:
        return blocks
    return [LocalTensor.at(first.dtype, block.address, first.limit, first.allocation) for block in blocks]


def _issue(
    name: str, dsts: Sequence[Pointer], srcs: Sequence[Pointer], times: int, dst_stride: int, *rest: int
) -> None:
    """Only the destination must lie in its tensor. Kernels let the source's unused rows run past theirs."""
    pointers: list[Pointer] = []
    numbers: list[int] = []
    for blocks, reach in (dsts, (times - 1) * dst_stride * BLOCK_BYTES + BLOCK_BYTES), (srcs, 0):
        base = None
        for block in blocks:
            if base is None or (base.allocation, base.limit) != (block.allocation, block.limit):
                pointers.append(base := block)
            if block is base or block.address % BLOCK_BYTES or reach and block.address + reach > block.limit:
                block.check_span(name, reach)
            numbers += len(pointers) - 1, (block.address - base.address) // BLOCK_BYTES
    _transpose_blocks.issue(name, (times, dst_stride, *map(int, rest), *numbers, *pointers))


@vector_function
def _transpose_blocks(times: int, dst_stride: int, src_stride: int, dst_half: int, src_half: int, *rest: Any) -> None:
    """`rest` holds the place of each block of dst and of src, and then the pointers."""
    places = list(zip(rest[: 4 * BLOCKS : 2], rest[1 : 4 * BLOCKS : 2], strict=True))
    dsts, srcs, pointers = places[:BLOCKS], places[BLOCKS:], rest[4 * BLOCKS :]
    dtype = UNSIGNED[pointers[0].dtype.size]
    written = ((1 << _HALF // 2) - 1) << dst_half * _HALF // 2 if dtype.size == 1 else (1 << _HALF) - 1
    overwrites = (
        len({(at, block + repeat * dst_stride) for at, block in dsts for repeat in range(times)}) < BLOCKS * times
    )
    loads = [(side, run) for side in (0, 1) for run in _runs(srcs[side::2], (1 << _HALF) - 1, one_by_one=False)]
    stores = [(side, run) for side in (0, 1) for run in _runs(dsts[side::2], written, one_by_one=overwrites)]
    if overwrites:
        stores = [store for pair in zip(stores[: BLOCKS // 2], stores[BLOCKS // 2 :], strict=True) for store in pair]
    rows, columns = (reg.RegTensor(dtype), reg.RegTensor(dtype)), (reg.RegTensor(dtype), reg.RegTensor(dtype))
    block_of = reg.RegTensor(dtype)
    instruction("transpose", dtype, times)
    for repeat in reg.loop(times):
        for number, (side, ((at, block), pitch, mask)) in enumerate(loads):
            is_first = number == 0 or loads[number - 1][0] != side
            source = blocks_on(pointers[at], block + repeat * src_stride)
            reg.load_blocks(rows[side] if is_first else block_of, source, pitch, mask)
            if not is_first:
                reg.select(rows[side], block_of, rows[side], mask)
        emit("transpose_blocks", dtype, columns, rows, part=src_half)
        for side, ((at, block), pitch, mask) in stores:
            if overwrites:
                reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_STORE)
            reg.store_blocks(blocks_on(pointers[at], block + repeat * dst_stride), columns[side], pitch, mask)


def _runs(places: Sequence[_Place], pairs: int, *, one_by_one: bool) -> list[tuple[_Place, int, reg.MaskReg]]:
    """The accesses that reach these eight blocks: one if they are evenly spaced, and otherwise one for each.

    `pairs` has a bit for each pair of bytes in a block that is accessed.
    """
    steps = {(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(places)}
    masks = [pairs << block * _HALF for block in range(len(places))]
    other_pointer, pitch = steps.pop()
    if steps or other_pointer or pitch < 0 or one_by_one:
        return [(place, 0, reg.move_mask(uint16, bits)) for place, bits in zip(places, masks, strict=True)]
    return [(places[0], pitch, reg.move_mask(uint16, sum(masks)))]


def transpose(
    dst: LocalTensor,
    src: LocalTensor,
    shared_tmp_buffer: LocalTensor | None = None,
    params: TransposeParamsExt | None = None,
) -> None:
    """A 16 x 16 matrix of a 16-bit type, or with `params`, between the NCHW and the NHWC layout."""
    name, core, params = "transpose", scalar_core(), params or TransposeParamsExt(h_size=BLOCKS, w_size=BLOCKS)
    check_local(name, dst, src)
    if params.transpose_type in (TransposeType.TRANSPOSE_NCHW2NHWC, TransposeType.TRANSPOSE_NHWC2NCHW):
        _change_layout(dst, src, shared_tmp_buffer, params)
    elif params == TransposeParamsExt(params.n_size, params.c_size, BLOCKS, BLOCKS):
        check_types(core, name, "level0", dst, src)
        src.check_span(name, BLOCKS * BLOCK_BYTES)
        dsts, srcs = ([blocks_on(tensor, block) for block in range(BLOCKS)] for tensor in (dst, src))
        _issue(name, dsts, srcs, 1, 0, 0, 0, 0)
    elif params.transpose_type is not TransposeType.TRANSPOSE_TYPE_NONE:
        core.warn("ignored_argument", "transpose of a matrix does nothing unless h_size and w_size are 16", here())


def _change_layout(dst: LocalTensor, src: LocalTensor, scratch: LocalTensor | None, params: TransposeParamsExt) -> None:
    name, core, size = "transpose", scalar_core(), dst.dtype.size
    check_types(core, name, "level2", dst, src)
    check_local(name, scratch)
    images, channels = field_value("n_size", params.n_size, 16), field_value("c_size", params.c_size, 12)
    pixels = params.h_size * params.w_size
    total = images * channels * pixels * size
    if channels == 1:
        copy_within_ub(dst, src, 1, total - total % BLOCK_BYTES, 0, 0)
        return
    if field_value("h_size * w_size", pixels, 12) * size % BLOCK_BYTES:
        raise fault("misaligned", f"transpose needs images of whole blocks, and these have {pixels * size} B", here())
    if (min(pixels, lanes_of(uint16)) * channels) >> 16:
        raise unsupported(f"transpose of {channels:,} channels of {pixels:,} elements is not modelled")
    to_nhwc = params.transpose_type is TransposeType.TRANSPOSE_NCHW2NHWC
    fractals = channels + 2 if to_nhwc else 2 * channels + 1
    assert scratch is not None
    scratch.check_span("transpose's shared_tmp_buffer", fractals * (2 if size == 1 else 1) * BLOCKS * BLOCK_BYTES)
    for tensor in dst, src:
        tensor.check_span(name, total)
    if total:
        core.warn("assumed_timing", "a transpose between NCHW and NHWC is timed as gathers or scatters", here())
        planes, mixed = (tensor.reinterpret_cast(UNSIGNED[size]) for tensor in ((src, dst) if to_nhwc else (dst, src)))
        _move_channels.issue(name, (planes, mixed, int(to_nhwc), images, channels, pixels))


@vector_function
def _move_channels(planes: Pointer, mixed: Pointer, to_mixed: int, images: int, channels: int, pixels: int) -> None:
    """`planes` is the tensor in NCHW, and `mixed` the one in NHWC. Bytes travel in 16-bit lanes."""
    lane, is_byte = UNSIGNED[max(planes.dtype.size, 2)], planes.dtype is uint8
    lanes, full = lanes_of(lane), reg.create_mask(lane)
    data, first, index = reg.RegTensor(lane), reg.RegTensor(lane), reg.RegTensor(lane)
    reg.arange(first.view(SIGNED[lane.size]), 0)
    reg.muls(first, first, channels, full)
    for image in reg.loop(images):
        remaining = reg.Counter(pixels)
        for part in reg.loop(-(-pixels // lanes)):
            mask, base = reg.update_mask(lane, remaining), mixed + (image * pixels + part * lanes) * channels
            for channel in reg.loop(channels):
                row = planes + (image * channels + channel) * pixels + part * lanes
                reg.adds(index, first, channel, mask)
                if to_mixed:
                    dist = reg.LoadDist.DIST_UNPACK_B8 if is_byte else reg.LoadDist.DIST_NORM
                    reg.load_align(data.view(planes.dtype), row, dist=dist)
                    reg.scatter(base, data, index, mask)
                else:
                    reg.gather(data, base, index, mask)
                    pack = reg.StoreDist.DIST_PACK_B16 if is_byte else reg.StoreDist.DIST_NORM
                    reg.store_align(row, data.view(planes.dtype), mask, dist=pack)
