"""Copies between GM and UB. A stride is the gap from the end of one burst to the start of the next."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.copy_params import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    padding_of,
    take_pad_params,
)
from perfmodel.ascendc.enums import PaddingMode
from perfmodel.ascendc.global_tensor import GlobalTensor
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.nd_dma import NdDmaConfig, NdDmaParams, load_nd
from perfmodel.ascendc.slices import (
    Nd2NzParams,
    Nz2NdParamsFull,
    PlainCopy,
    SliceInfo,
    copies_from_nz,
    copies_of_slice,
    copies_to_nz,
)
from perfmodel.ascendc.tensor_ops.ub_copy import copy_within_ub
from perfmodel.engine.record.core import Core, scalar_core
from perfmodel.engine.record.modes import CopyLoops
from perfmodel.engine.record.ub_allocation import whole_blocks
from perfmodel.engine.source import here
from perfmodel.model.dtypes import uint8
from perfmodel.model.errors import Finding, KernelError, fault
from perfmodel.model.pipes import MTE2, MTE3
from perfmodel.model.program import Copy, Padding, QueueStep, queue_step
from perfmodel.model.symbolic import concrete
from perfmodel.model.vector.ir import BLOCK_BYTES

Tensor = LocalTensor | GlobalTensor


_NO_PADDING = DataCopyPadParams()
_DEFAULT_ND_CONFIG = NdDmaConfig()
_PARAMS = (DataCopyParams, NdDmaParams, Nd2NzParams, Nz2NdParamsFull, DataCopyExtParams)
_RECENT_COMMANDS = 512


def data_copy(
    dst: Tensor,
    src: Tensor,
    count: int | DataCopyParams | NdDmaParams | Nd2NzParams | Nz2NdParamsFull | Sequence[SliceInfo] | None = None,
    repeat_params: DataCopyParams | Sequence[SliceInfo] | None = None,
    dim_value: int | None = None,
    *,
    config: NdDmaConfig = _DEFAULT_ND_CONFIG,
) -> None:
    """`count` elements, rounded down to whole blocks, or what the parameters describe.

    A slice takes a list of `SliceInfo` for dst and one for src, of which the first `dim_value` count.
    """
    if count is not None and repeat_params is not None:
        if not (isinstance(count, Sequence) and isinstance(repeat_params, Sequence)):
            raise unsupported("data_copy with enhanced or layout parameters is not modelled")
        axes = count[:dim_value], repeat_params[:dim_value]
        _copy_each(dst, src, copies_of_slice((dst, src), axes, _element_bytes(dst, src)))
        return
    params = repeat_params or count
    dropped = 0
    if type(params) is int or not isinstance(params, _PARAMS):
        blocks, dropped = divmod(field_value("count", params, 32) * _element_bytes(dst, src), BLOCK_BYTES)
        bursts = 1
        size = src_pitch = dst_pitch = field_value("the length in blocks", blocks, 16) * BLOCK_BYTES
    elif isinstance(params, NdDmaParams):
        _element_bytes(dst, src)
        load_nd(dst, src, params, config)
        return
    elif isinstance(params, DataCopyParams):
        bursts = field_value("block_count", params.block_count, 12)
        size = field_value("block_len", params.block_len, 16) * BLOCK_BYTES
        src_pitch = size + field_value("src_stride", params.src_stride, 16) * BLOCK_BYTES
        dst_pitch = size + field_value("dst_stride", params.dst_stride, 16) * BLOCK_BYTES
        _element_bytes(dst, src)
    elif isinstance(params, Nd2NzParams):
        if not isinstance(src, GlobalTensor):
            raise unsupported("data_copy with Nd2NzParams only loads: from a GlobalTensor to a LocalTensor")
        _copy_each(dst, src, copies_to_nz(params, _element_bytes(dst, src)))
        return
    elif isinstance(params, Nz2NdParamsFull):
        if not isinstance(dst, GlobalTensor):
            raise unsupported("data_copy with Nz2NdParamsFull only stores: from a LocalTensor to a GlobalTensor")
        _copy_each(dst, src, copies_from_nz(params, _element_bytes(dst, src)))
        return
    else:
        raise TypeError("DataCopyExtParams belong to data_copy_pad")
    if isinstance(dst, LocalTensor) and isinstance(src, LocalTensor):
        copy_within_ub(dst, src, bursts, size, dst_pitch, src_pitch)
    elif size or not dropped:
        _transfer("data_copy", dst, src, bursts, size, dst_pitch, src_pitch, None, dropped)
    else:
        message = f"data_copy of {dropped} B moves nothing, since it rounds down to 32 B; use data_copy_pad"
        scalar_core().stream.findings.append(Finding("undefined_output", message, (here(),)))


def data_copy_pad(
    dst: Tensor,
    src: Tensor,
    data_copy_params: DataCopyExtParams | DataCopyParams,
    pad_params: DataCopyPadExtParams | DataCopyPadParams | None = None,
    mode: PaddingMode = PaddingMode.Normal,
) -> None:
    """Bursts of any byte length. Each takes whole blocks of UB, unless `mode` is compact."""
    params, element = data_copy_params, _element_bytes(dst, src)
    narrow, loads = type(params) is DataCopyParams, isinstance(dst, LocalTensor)
    bursts = field_value("block_count", params.block_count, 12)
    size = field_value("block_len", params.block_len, 16 if narrow else 21)
    if size % element:
        message = f"block_len is {size} B, not a whole number of {element}-byte elements; it counts bytes"
        raise fault("misaligned", message, here())
    if bursts <= 1:
        gm_gap = ub_gap = 0  # No stride is taken, and kernels then often leave one negative.
    elif loads:
        gm_gap = field_value("src_stride", params.src_stride, 16 if narrow else 40, 0 if narrow else -size)
        ub_gap = field_value("dst_stride", params.dst_stride, 16)
    else:
        gm_gap = field_value("dst_stride", params.dst_stride, 16 if narrow else 40)
        ub_gap = field_value("src_stride", params.src_stride, 16)
    if type(mode) is not PaddingMode:
        raise TypeError(f"the mode of data_copy_pad is a PaddingMode, not {type(mode).__name__}")
    if pad_params is not None:
        take_pad_params(pad_params, dst.dtype, loads=loads)
    compact = mode is PaddingMode.Compact
    padding = padding_of(dst.dtype, pad_params or _NO_PADDING, size, bursts if compact else None) if loads else None
    width = size + (padding.left + padding.right if padding else 0)
    ub_pitch, gm_pitch = size if compact else whole_blocks(width) + ub_gap * BLOCK_BYTES, size + gm_gap
    pitches = (ub_pitch, gm_pitch) if loads else (gm_pitch, ub_pitch)
    _transfer("data_copy_pad", dst, src, bursts, size, *pitches, padding, 0)


def copy_by_pitches(
    dst: Tensor,
    src: Tensor,
    bursts: int,
    size: int,
    dst_pitch: int,
    src_pitch: int,
    pads: DataCopyPadParams = _NO_PADDING,
) -> None:
    """`data_copy_pad` as the hardware takes it: a pitch counts bytes from the start of one burst to the next.

    The padding's value is the one that `set_pad_value` gave.
    """
    bursts, size = field_value("n_burst", bursts, 21), field_value("len_burst", size, 21)
    loads = isinstance(dst, LocalTensor)
    dst_pitch = field_value("dst_stride", dst_pitch, 21 if loads else 40) if bursts > 1 else size
    src_pitch = field_value("src_stride", src_pitch, 40 if loads else 21) if bursts > 1 else size
    ub_pitch = dst_pitch if loads else src_pitch
    if ub_pitch != size and ub_pitch % BLOCK_BYTES:
        message = f"a copy's stride in UB is {ub_pitch:,} B; it must be a multiple of 32 B, or the length of a burst"
        raise fault("misaligned", message, here())
    is_compact = bursts > 1 and ub_pitch == size
    padding = padding_of(dst.dtype, pads, size, bursts if is_compact else None) if loads else None
    _transfer("data_copy_pad", dst, src, bursts, size, dst_pitch, src_pitch, padding, 0)


def _copy_each(dst: Tensor, src: Tensor, copies: Iterable[PlainCopy]) -> None:
    for dst_start, src_start, bursts, length, dst_pitch, src_pitch in copies:
        copy_by_pitches(dst[dst_start], src[src_start], bursts, length, dst_pitch, src_pitch)


def _element_bytes(dst: Tensor, src: Tensor) -> int:
    for tensor in (dst, src):
        if type(tensor) is LocalTensor:
            continue
        if isinstance(tensor, GlobalTensor):
            tensor.checked_origin()
        elif not isinstance(tensor, LocalTensor):
            raise TypeError(f"a copy takes a LocalTensor or a GlobalTensor, not {type(tensor).__name__}")
    if dst.dtype is not src.dtype:
        raise unsupported(f"a copy cannot turn {src.dtype} into {dst.dtype}; use cast, or reinterpret_cast")
    return dst.dtype.size


def _transfer(
    name: str,
    dst: Tensor,
    src: Tensor,
    bursts: int,
    size: int,
    dst_pitch: int,
    src_pitch: int,
    padding: Padding | None,
    dropped: int,
) -> None:
    if isinstance(dst, LocalTensor) and isinstance(src, GlobalTensor):
        pipe, local, remote, ub_pitch, gm_pitch = MTE2, dst, src, dst_pitch, src_pitch
    elif isinstance(dst, GlobalTensor) and isinstance(src, LocalTensor):
        pipe, local, remote, ub_pitch, gm_pitch = MTE3, src, dst, src_pitch, dst_pitch
    else:
        raise unsupported(f"{name} needs one LocalTensor and one GlobalTensor")
    if not bursts or not size:
        return
    local.check_live(for_copy=True)
    width = size + (padding.left + padding.right if padding else 0)
    if bursts > 1 and local.address + width <= local.limit < local.address + (bursts - 1) * ub_pitch + width:
        first_out = (local.limit - local.address - width) // ub_pitch + 1
        message = (
            f"{name} advances {ub_pitch:,} B a burst in UB, so burst {first_out} of {bursts} (from 0) leaves "
            f"{local.describe()}. Each burst takes whole 32-byte blocks, and the UB stride counts blocks"
        )
        raise fault("out_of_bounds", message, here())
    core, shape = scalar_core(), (bursts, size, gm_pitch, ub_pitch, padding, remote.bypass_l2, dropped)
    atomic = core.modes.atomic if pipe == MTE3 else None
    stale = dropped if dropped and pipe == MTE2 and _held_earlier_tile(core, local, size) else 0
    loops = core.modes.copy_loops.get(pipe)
    for ub, gm in _trips(loops, local, remote, pipe) if loops else ((local, remote),):
        ub.check_span(name, (bursts - 1) * ub_pitch + width)
        try:
            array, offset = gm.locate(name, (bursts - 1) * gm_pitch + size, writes=pipe == MTE3)
        except KernelError:
            may_round = bursts == 1 and not padding and (pipe == MTE2 or name == "data_copy")
            if not may_round or not _copy_last_block(name, ub, gm, size, writes=pipe == MTE3):
                raise
            continue
        if remote.dtype is not array.dtype and name == "data_copy" and offset % remote.dtype.size:
            message = f"data_copy starts at byte {offset:,} of '{array.name}', inside an element; use data_copy_pad"
            raise fault("misaligned", message, here())
        core.issue(Copy(pipe, here(), name, remote is dst, array.index, ub.address, *shape, atomic, stale), offset)


def _copy_last_block(name: str, ub: LocalTensor, gm: GlobalTensor, size: int, *, writes: bool) -> bool:
    """Issues a copy that rounds the end of a padded array up to a block, if it is one.

    The vendor's guide to tiling prescribes that. The extra bytes of a load are filler, and those of a store are lost.
    """
    origin = gm.checked_origin()
    left = concrete(origin.array.nbytes - origin.offset - gm.position)
    if not (origin.array.is_padded and max(size - BLOCK_BYTES, 0) < left < size and left <= origin.array.nbytes):
        return False
    message = (
        f"{name} {'writes' if writes else 'reads'} {size - left} B past the end of '{origin.array.name}'. That is safe "
        "only because the runtime rounds its allocations up to 32 B, and not in a view; use data_copy_pad"
    )
    scalar_core().warn("out_of_bounds", message, here())
    if writes:
        _transfer(name, gm, ub, 1, left, left, size, None, 0)
    else:
        _transfer(name, ub, gm, 1, left, size, left, Padding(0, size - left, gm.dtype.size, None), 0)
    return True


def _held_earlier_tile(core: Core, local: LocalTensor, size: int) -> bool:
    """Whether an earlier tile may have left data behind the first `size` bytes of this tensor.

    That is so if its queue slot was used before, or if the same source line last loaded more bytes there.
    """
    if local.address + size >= local.limit:
        return False
    site = here()
    for earlier in islice(reversed(core.stream.commands), _RECENT_COMMANDS):
        if queue_step(earlier) == (QueueStep.FREE, local.allocation.slot):
            return True
        if type(earlier) is Copy and (earlier.site, earlier.address) == (site, local.address):
            return earlier.burst_bytes > size
    return False


def _trips(
    loops: CopyLoops, local: LocalTensor, remote: GlobalTensor, pipe: int
) -> Iterator[tuple[LocalTensor, GlobalTensor]]:
    """Where each trip of loop mode starts. Each is recorded as a copy of its own."""
    (outer_trips, *outer), (inner_trips, *inner) = loops
    local, remote = local.reinterpret_cast(uint8), remote.reinterpret_cast(uint8)
    for trip in range(outer_trips * inner_trips):
        dst, src = (trip // inner_trips * a + trip % inner_trips * b for a, b in zip(outer, inner, strict=True))
        yield (local[dst], remote[src]) if pipe == MTE2 else (local[src], remote[dst])
