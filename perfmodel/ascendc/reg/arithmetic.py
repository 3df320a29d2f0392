"""Lane-by-lane arithmetic. Inactive lanes of the result are zero, unless the mode is merging."""

from __future__ import annotations

import math
from typing import Any, Protocol, TypedDict, Unpack

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import RoundMode
from perfmodel.ascendc.reg.casts import cast
from perfmodel.ascendc.reg.complex_numbers import compute_complex
from perfmodel.ascendc.reg.emit import NO_SCALAR, arithmetic_saturates, common_type, emit, of_class
from perfmodel.ascendc.reg.enums import CastTrait, IndexOrder, MaskMergeMode, RegLayout
from perfmodel.ascendc.reg.masks import create_mask
from perfmodel.ascendc.reg.precision import Algorithm, instruction_for
from perfmodel.ascendc.reg.registers import MaskReg, RegTensor
from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.casts import FIVE_ROUNDINGS
from perfmodel.model.dtypes import UNSIGNED, DType, float16, float32
from perfmodel.model.symbolic import apply

_ZEROING = MaskMergeMode.ZEROING
_CAN_MERGE = ("add", "max", "min")


class PrecisionOptions(TypedDict, total=False):
    """The keywords of div, sqrt, exp and the logarithms."""

    algo: Algorithm | None
    precision_mode: bool
    precise: bool
    """Short for the algorithm that keeps subnormals."""


class Unary(Protocol):
    def __call__(
        self,
        dst: RegTensor,
        src: RegTensor,
        mask: MaskReg,
        mode: MaskMergeMode = ...,
        **options: Unpack[PrecisionOptions],
    ) -> None: ...


class Binary(Protocol):
    def __call__(
        self,
        dst: RegTensor,
        src0: RegTensor,
        src1: RegTensor,
        mask: MaskReg,
        mode: MaskMergeMode = ...,
        **options: Unpack[PrecisionOptions],
    ) -> None: ...


class WithScalar(Protocol):
    def __call__(
        self, dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, mode: MaskMergeMode = ...
    ) -> None: ...


class WithCarry(Protocol):
    def __call__(
        self, carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carry_in: MaskReg | None, mask: MaskReg
    ) -> None: ...


def _compute(
    name: str,
    dst: RegTensor,
    sources: tuple[RegTensor, ...],
    mask: MaskReg,
    mode: MaskMergeMode,
    scalar: Any = NO_SCALAR,
    options: PrecisionOptions | None = None,
) -> None:
    if type(sources[0]) is RegTensor and (part := sources[0].dtype.part) and mode is _ZEROING:
        compute_complex(name, dst, sources, mask, scalar, _row(name, part, **options) if options else name)
        return
    dtype = common_type(name, dst, *sources)
    row = _row(name, dtype, **options) if options else name
    if mode is _ZEROING or not _merges(name, mode):
        emit(row, dtype, (dst,), sources, mask, scalar=scalar, saturate=arithmetic_saturates(dtype))
        return
    result = RegTensor(dtype, dst.trait)
    _compute(name, result, sources, mask, _ZEROING)
    emit("merge", dtype, (dst,), (dst, result), mask)


def _merges(name: str, mode: MaskMergeMode) -> bool:
    if type(mode) is not MaskMergeMode:
        raise TypeError(f"the mode of reg.{name} is a MaskMergeMode, not {type(mode).__name__}")
    if mode is MaskMergeMode.MERGING and name not in _CAN_MERGE:
        raise unsupported(f"reg.{name} has no merging mode; only {', '.join(_CAN_MERGE)}, move and duplicate do")
    return mode is MaskMergeMode.MERGING


def _row(
    name: str, dtype: DType, *, algo: Algorithm | None = None, precision_mode: bool = False, precise: bool = False
) -> str:
    if not precise:
        return instruction_for(name, dtype, algo, precision_mode)
    if algo is not None or precision_mode:
        raise TypeError(f"precise=True chooses the algorithm of reg.{name}, so it goes with no algo or precision_mode")
    if f"{name}_precise" not in TABLE:
        raise unsupported(f"reg.{name} has no precise form; only div, exp, log and sqrt do")
    return f"{name}_precise"


def _unary(name: str) -> Unary:
    def call(
        dst: RegTensor,
        src: RegTensor,
        mask: MaskReg,
        mode: MaskMergeMode = _ZEROING,
        **options: Unpack[PrecisionOptions],
    ) -> None:
        _compute(name, dst, (src,), mask, mode, options=options)

    call.__name__ = call.__qualname__ = name
    return call


def _binary(name: str, *, reads_dst: bool = False, counts: bool = False) -> Binary:
    """With `counts`, the second source holds shift counts, of either signedness."""

    def call(
        dst: RegTensor,
        src0: RegTensor,
        src1: RegTensor,
        mask: MaskReg,
        mode: MaskMergeMode = _ZEROING,
        **options: Unpack[PrecisionOptions],
    ) -> None:
        if counts and common_type(name, src1).size == src0.dtype.size and not src1.dtype.is_float:
            src1 = src1.view(src0.dtype)
        _compute(name, dst, (dst, src0, src1) if reads_dst else (src0, src1), mask, mode, options=options)

    call.__name__ = call.__qualname__ = name
    return call


def _with_scalar(name: str, *, reads_dst: bool = False, counts: bool = False) -> WithScalar:
    def call(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, mode: MaskMergeMode = _ZEROING) -> None:
        scalar = apply(_shift_count, scalar) if counts else scalar
        _compute(name, dst, (dst, src) if reads_dst else (src,), mask, mode, scalar)

    call.__name__ = call.__qualname__ = name
    return call


def _shift_count(count: int) -> int:
    """A count that fits every lane type and shifts as far as the given one."""
    if count < 0:
        raise unsupported(f"a shift by {count} is undefined; shift the other way")
    return count if count < 64 else 64


abs, neg, relu, exp, log, sqrt, not_ = map(_unary, ("abs", "neg", "relu", "exp", "log", "sqrt", "not"))
ln = log
add, sub, mul, div, max, min = map(_binary, ("add", "sub", "mul", "div", "max", "min"))
and_, or_, xor, abs_sub, prelu = map(_binary, ("and", "or", "xor", "abs_sub", "prelu"))
mul_add_dst = _binary("mul_add_dst", reads_dst=True)
"""dst = src0 * src1 + dst, rounded once."""
mul_dst_add = _binary("mul_dst_add", reads_dst=True)
"""dst = dst * src0 + src1, rounded once."""
shift_left, shift_right = _binary("shift_left", counts=True), _binary("shift_right", counts=True)
adds, muls, maxs, mins, leaky_relu = map(_with_scalar, ("adds", "muls", "maxs", "mins", "leaky_relu"))
shift_lefts, shift_rights = _with_scalar("shift_lefts", counts=True), _with_scalar("shift_rights", counts=True)
axpy = _with_scalar("axpy", reads_dst=True)
"""dst = src * scalar + dst, rounded once."""


def mull(low: RegTensor, high: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """The two words of a 64-bit product."""
    emit("mull", common_type("mull", low, high, src0, src1), (low, high), (src0, src1), mask)


def add_carry_out(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    add_c(carry, dst, src0, src1, None, mask)


def sub_carry_out(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    sub_c(carry, dst, src0, src1, None, mask)


def _with_carry(name: str) -> WithCarry:
    def call(
        carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carry_in: MaskReg | None, mask: MaskReg
    ) -> None:
        sources = (src0, src1) if carry_in is None else (src0, src1, *of_class(MaskReg, carry_in))
        emit(name, common_type(name, dst, src0, src1), (*of_class(MaskReg, carry), dst), sources, mask)

    call.__name__ = call.__qualname__ = name
    return call


add_c = _with_carry("add_c")
sub_c = _with_carry("sub_c")
"""src0 + ~src1 + carry_in: a set carry means that nothing was borrowed."""


def truncate(dst: RegTensor, src: RegTensor, mask: MaskReg, round_mode: RoundMode = RoundMode.CAST_RINT) -> None:
    """Rounds to a whole number of the same type."""
    rounding = "rint" if round_mode is RoundMode.CAST_NONE else round_mode.value
    if rounding not in FIVE_ROUNDINGS:
        raise unsupported(f"reg.truncate has no rounding mode {round_mode.name}")
    emit("truncate", common_type("truncate", dst, src), (dst,), (src,), mask, mode=rounding)


def arange(dst: RegTensor, start: Any, order: IndexOrder = IndexOrder.INCREASE_ORDER) -> None:
    emit("arange", common_type("arange", dst), (dst,), scalar=start, part=order.value)


def _logarithm(base: int) -> Unary:
    def call(
        dst: RegTensor,
        src: RegTensor,
        mask: MaskReg,
        mode: MaskMergeMode = _ZEROING,
        **options: Unpack[PrecisionOptions],
    ) -> None:
        _merges(f"log{base}", mode)
        keeps_subnormals = _row("log", common_type(f"log{base}", dst, src), **options) != "log"
        _scaled_log(dst, src, mask, 1 / math.log(base), keeps_subnormals)

    call.__name__ = call.__qualname__ = f"log{base}"
    return call


log2, log10 = _logarithm(2), _logarithm(10)


def _scaled_log(dst: RegTensor, src: RegTensor, mask: MaskReg, factor: float, precise: bool = False) -> None:
    """The device has no such instruction, so this is a logarithm and a multiplication in f32.

    For f16, the even and the odd lanes are widened in turn, after which none of them is subnormal.
    """
    if dst.dtype is not float16:
        log(dst, src, mask, precise=precise)
        muls(dst, dst, factor, mask)
        return
    every_lane, wide = create_mask(float16), RegTensor(float32)
    halves = RegTensor(float16), RegTensor(float16)
    for layout, half in zip((RegLayout.ZERO, RegLayout.ONE), halves, strict=True):
        cast(wide, src, every_lane, CastTrait(layout))
        _scaled_log(wide, wide, every_lane, factor)
        cast(half, wide, every_lane, CastTrait(layout, round_mode=RoundMode.CAST_RINT))
    or_(dst.view(UNSIGNED[2]), halves[0].view(UNSIGNED[2]), halves[1].view(UNSIGNED[2]), mask)
