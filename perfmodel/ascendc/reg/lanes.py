"""Calls that fill, choose, rearrange or combine lanes."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.reg.emit import arithmetic_saturates, common_type, emit
from perfmodel.ascendc.reg.enums import HighLowPart, MaskMergeMode, PairReduce, ReduceType
from perfmodel.ascendc.reg.registers import MaskReg, RegTensor
from perfmodel.model.dtypes import SIGNED, UNSIGNED, DType, complex32
from perfmodel.model.symbolic import apply


def duplicate(
    dst: RegTensor,
    src: Any,
    mask: MaskReg | None = None,
    mode: MaskMergeMode = MaskMergeMode.ZEROING,
    *,
    pos: HighLowPart = HighLowPart.LOWEST,
) -> None:
    """Puts a scalar, or the lowest or highest lane of a register, in every active lane."""
    from_register = isinstance(src, RegTensor)
    dtype = common_type("duplicate", dst, src) if from_register else common_type("duplicate", dst)
    old = (dst,) if mode is MaskMergeMode.MERGING and mask is not None else ()
    if dtype is complex32 and dst.high and not from_register:
        for shift, half in zip((0, 16), dst.reg, strict=True):
            duplicate(half, apply(_bits_from, src, shift), mask, mode)
    elif from_register:
        emit("merge_lane" if old else "duplicate_lane", dtype, (dst,), (*old, src), mask, part=pos.value)
    elif pos is not HighLowPart.LOWEST:
        raise TypeError("the pos of reg.duplicate picks a lane of a register, so it does not go with a scalar")
    else:
        name = "merge_scalar" if old else "broadcast" if mask is None else "duplicate"
        emit(name, dtype, (dst,), old, mask, scalar=src)


def _bits_from(scalar: Any, shift: int) -> int:
    return complex32.bits_of(scalar) >> shift


def move(
    dst: RegTensor, src: RegTensor, mask: MaskReg | None = None, mode: MaskMergeMode = MaskMergeMode.MERGING
) -> None:
    merges = mask is not None and mode is MaskMergeMode.MERGING
    emit("merge" if merges else "move", common_type("move", dst, src), (dst,), (dst, src) if merges else (src,), mask)


def select(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """src0 where the mask is set, and src1 elsewhere."""
    emit("select", common_type("select", dst, src0, src1), (dst,), (src0, src1), mask)


def interleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None:
    emit("interleave", common_type("interleave", dst0, dst1, src0, src1), (dst0, dst1), (src0, src1))


def deinterleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None:
    emit("deinterleave", common_type("deinterleave", dst0, dst1, src0, src1), (dst0, dst1), (src0, src1))


def pack(dst: RegTensor, src: RegTensor, part: HighLowPart = HighLowPart.LOWEST) -> None:
    """The low half of every lane, into one half of the result."""
    _check_halves("pack", dst, src)
    emit("pack", dst.dtype, (dst,), (src,), source_dtype=src.dtype, part=part.value)


def unpack(dst: RegTensor, src: RegTensor, part: HighLowPart = HighLowPart.LOWEST) -> None:
    """One half of the source, each lane extended by its type's sign."""
    _check_halves("unpack", src, dst)
    emit("unpack", dst.dtype, (dst,), (src,), source_dtype=src.dtype, part=part.value)


def _check_halves(name: str, narrow: RegTensor, wide: RegTensor) -> None:
    types = common_type(name, narrow), common_type(name, wide)
    if 2 * types[0].size != types[1].size or any(dtype.is_float for dtype in types):
        raise unsupported(f"reg.{name} takes integer types, one twice as wide as the other, not {types}")


def permute(dst: RegTensor, src: RegTensor, index: RegTensor) -> None:
    """Gather within a register: lane i is src[index[i] mod lanes]."""
    dtype = common_type("gather", dst, src)
    if common_type("gather", index) is not UNSIGNED[dtype.size]:
        raise unsupported(f"reg.gather of {dtype} takes {UNSIGNED[dtype.size]} indices, not {index.dtype}")
    emit("permute", dtype, (dst,), (src, index))


def reduce(dst: RegTensor, src: RegTensor, mask: MaskReg, kind: ReduceType = ReduceType.SUM) -> None:
    """The result is in lane 0. For a maximum or minimum, lane 1 has the index of its first occurrence."""
    _reduce(f"reduce_{kind.value}", dst, src, mask)


def reduce_data_block(dst: RegTensor, src: RegTensor, mask: MaskReg, kind: ReduceType = ReduceType.SUM) -> None:
    """One result for each 32-byte block, in lanes 0 to 7."""
    _reduce(f"reduce_block_{kind.value}", dst, src, mask)


def pair_reduce_elem(dst: RegTensor, src: RegTensor, mask: MaskReg, kind: PairReduce = PairReduce.SUM) -> None:
    """The sums of neighbouring lanes, in the lower half."""
    _reduce(f"reduce_pair_{kind.value}", dst, src, mask)


def _reduce(name: str, dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    source: DType = common_type(name, src)
    widens = name.endswith("sum") and source.size == 2 and not source.is_float
    result = (SIGNED if source.is_signed else UNSIGNED)[4] if widens else source
    if name == "reduce_pair_sum" and not source.is_float:
        raise unsupported(f"reg.pair_reduce_elem takes f16, f32, not {source}")
    if common_type(name, dst) is not result:
        raise unsupported(f"reg.{name} of {source} gives {result}, not {dst.dtype}")
    emit(name, result, (dst,), (src,), mask, source_dtype=source, saturate=arithmetic_saturates(result))
