"""N-dimensional loads from GM to UB, which broadcast, transpose, slice and pad as they copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from operator import index
from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.global_tensor import GlobalTensor
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.nd_loads import MOST_AXES, NdAxis, NdLoad
from perfmodel.model.pipes import MTE2
from perfmodel.model.program import Copy
from perfmodel.model.symbolic import concrete

_NAME = "data_copy"
_UNSET_PAD = 0xFFFF


@dataclass(slots=True)
class NdDmaLoopInfo:
    """An entry for each of up to five loops, the innermost first. All count elements.

    A stride is the distance from the start of one trip to the next, so a source stride of 0 broadcasts.
    """

    loop_src_stride: Sequence[int] = ()
    loop_dst_stride: Sequence[int] = ()
    loop_size: Sequence[int] = ()
    loop_lp_size: Sequence[int] = ()
    loop_rp_size: Sequence[int] = ()
    """The padding before and after each loop's own trips. It may be left out."""


@dataclass(slots=True)
class NdDmaParams:
    loop_info: NdDmaLoopInfo
    constant_value: Any = 0


@dataclass(frozen=True, slots=True)
class NdDmaConfig:
    """A pad size given here applies to every loop, in place of those of `NdDmaLoopInfo`."""

    is_nearest_value_mode: bool = False
    loop_lp_size: int = _UNSET_PAD
    loop_rp_size: int = _UNSET_PAD
    asc_optimize: bool = False


def nd_dma_dci() -> None:
    """Empties this core's cache of what N-dimensional loads have read."""
    core = scalar_core()
    core.stream.count(1, here())
    core.modes.nd_cache_is_empty = True


def load_nd(dst: object, src: object, params: NdDmaParams, config: NdDmaConfig) -> None:
    if not (isinstance(dst, LocalTensor) and isinstance(src, GlobalTensor)):
        raise unsupported("data_copy with NdDmaParams only loads: from a GlobalTensor to a LocalTensor")
    core, dtype = scalar_core(), dst.dtype
    if not core.setup.device.nd_dma.exists:
        raise unsupported(f"{core.setup.device.name} has no N-dimensional copies")
    axes = _axes(_loops(params.loop_info, config), dtype.size)
    if not axes:
        return
    padding: int | None = 0
    if any(axis.left or axis.right for axis in axes):
        padding = None if config.is_nearest_value_mode else dtype.bits_of(concrete(params.constant_value))
        if dtype.size == 8 and (padding != 0 or {config.loop_lp_size, config.loop_rp_size} - {0, _UNSET_PAD}):
            raise unsupported("64-bit elements can be padded only with the constant 0, and only by NdDmaLoopInfo")
    load = NdLoad(axes, dtype.size, padding, core.modes.nd_cache_is_empty)
    core.modes.nd_cache_is_empty = False
    dst.check_span(_NAME, load.ub_span, aligned=False)
    array, offset = src.locate(_NAME, load.gm_span, writes=False)
    if _overwrites_itself(axes, dtype.size):
        message = (
            "the loops of this data_copy overlap or interleave in UB, which the device does not allow; "
            "each loop_dst_stride must reach past all that the loops with smaller strides write, padding included"
        )
        core.warn("overlapping_copy", message, here())
    size = prod(axis.size for axis in axes if axis.gm_pitch) * dtype.size
    copy = Copy(MTE2, here(), _NAME, False, array.index, dst.address, 1, size, size, size, None, src.bypass_l2, nd=load)
    core.issue(copy, offset)


def _loops(info: NdDmaLoopInfo, config: NdDmaConfig) -> tuple[tuple[int, ...], ...]:
    """The fields of `NdAxis` for each loop, still in elements."""
    rank = len(info.loop_size)
    columns = [info.loop_size, info.loop_src_stride, info.loop_dst_stride]
    for own, for_all in ((info.loop_lp_size, config.loop_lp_size), (info.loop_rp_size, config.loop_rp_size)):
        columns.append([for_all] * rank if for_all != _UNSET_PAD else own if len(own) else [0] * rank)
    if not 1 <= rank <= MOST_AXES or any(len(column) != rank for column in columns):
        lengths = ", ".join(str(len(column)) for column in columns)
        raise unsupported(f"the lists of NdDmaLoopInfo need one length, from 1 to {MOST_AXES}, not {lengths}")
    return tuple(tuple(map(index, loop)) for loop in zip(*columns, strict=True))


@lru_cache(maxsize=1024)
def _axes(loops: tuple[tuple[int, ...], ...], element_bytes: int) -> tuple[NdAxis, ...]:
    """Without the loops of one trip, whose strides do not matter. There are none if a loop has no trip."""
    if not all(loop[0] for loop in loops):
        return ()
    # A 64-bit element moves as two words, which doubles the strides in the hardware's fields.
    lost_bits = element_bytes // 8
    axes = []
    for number, (size, src_stride, dst_stride, left, right) in enumerate(loops):
        size = field_value(f"loop_size[{number}]", size, 20)
        left, right = field_value(f"loop_lp_size[{number}]", left, 8), field_value(f"loop_rp_size[{number}]", right, 8)
        if left + size + right > 1:
            src_stride = field_value(f"loop_src_stride[{number}]", src_stride * (size > 1), 40 - lost_bits)
            dst_stride = field_value(f"loop_dst_stride[{number}]", dst_stride, 20 - lost_bits)
            axes.append(NdAxis(size, src_stride * element_bytes, dst_stride * element_bytes, left, right))
    return tuple(axes) or (NdAxis(1, element_bytes, element_bytes),)


@lru_cache(maxsize=1024)
def _overwrites_itself(axes: tuple[NdAxis, ...], element_bytes: int) -> bool:
    reach = element_bytes
    for axis in sorted(axes, key=lambda axis: axis.ub_pitch):
        repeats_itself = not (axis.ub_pitch or axis.gm_pitch or axis.left or axis.right)
        if axis.ub_pitch < reach and not repeats_itself:
            return True
        reach += (axis.padded_size - 1) * axis.ub_pitch
    return False
