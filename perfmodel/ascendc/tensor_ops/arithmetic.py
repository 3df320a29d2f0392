"""Element-wise arithmetic: what each call does to one register of its operands."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.reg.emit import arithmetic_saturates
from perfmodel.ascendc.reg.precision import Algorithm, DivAlgo, ExpAlgo, LnAlgo, ReciprocalAlgo, RsqrtAlgo, SqrtAlgo
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.conversions import convert, widened
from perfmodel.ascendc.tensor_ops.operands import Strides, either_form
from perfmodel.ascendc.tensor_ops.repeats import Repeats, repeat_masks
from perfmodel.ascendc.tensor_ops.signatures import Compute, binary, bitwise, shift, unary, with_scalar
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.model.dtypes import SIGNED, UNSIGNED, bfloat16, float16, float32, int16, uint8, uint16


def _multiply(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """There is no 8-bit multiplier, so even and odd bytes are multiplied in 16 bits."""
    if dst.dtype.size > 1:
        reg.mul(dst, src0, src1, mask)
        return
    wide, every_byte, products = (SIGNED if dst.dtype.is_signed else UNSIGNED)[2], reg.create_mask(uint8), []
    for layout in (reg.RegLayout.ZERO, reg.RegLayout.ONE):
        product, factor = RegTensor(wide), RegTensor(wide)
        reg.cast(product, src0, every_byte, reg.CastTrait(layout))
        reg.cast(factor, src1, every_byte, reg.CastTrait(layout))
        reg.mul(product, product, factor, every_byte)
        if arithmetic_saturates(dst.dtype):
            reg.mins(product, product, 127 if wide.is_signed else 255, every_byte)
            reg.maxs(product, product, -128 if wide.is_signed else 0, every_byte)
        products.append(product)
    reg.shift_lefts(products[1], products[1], 8, every_byte)
    reg.select(dst, products[0].view(dst.dtype), products[1].view(dst.dtype), reg.create_mask(uint16))


def _abs(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """The magnitudes of complex numbers come out dense, and a call expects each in its source's lane."""
    reg.abs(dst, src, mask)
    if src.dtype.part:
        reg.unpack(dst.view(UNSIGNED[src.dtype.size]), dst.view(UNSIGNED[dst.dtype.size]))


def _mul_add_dst(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    reg.mul_add_dst(dst, widened(src0, dst.dtype, mask), widened(src1, dst.dtype, mask), mask)


def _fused_mul_add(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    if dst.dtype.is_float:
        reg.mul_dst_add(dst, src0, src1, mask)
    else:
        reg.mul(dst, src0, dst, mask)
        reg.add(dst, dst, src1, mask)


def _then_relu(compute: Compute) -> Compute:
    def clamped(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
        compute(dst, src0, src1, mask)
        reg.maxs(dst, dst, 0, mask)

    return clamped


def _then_cast(compute: Compute) -> Compute:
    """It rounds to even and saturates. No instruction goes from i16 to i8, so that goes by way of f16."""

    def narrowed(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
        compute(src0, src0, src1, mask)
        if src0.dtype is int16:
            convert(src1.view(float16), src0, "rint", mask)
            src0 = src1.view(float16)
        convert(dst, src0, "rint", mask)

    return narrowed


def _muls_cast(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    reg.mul(src0, src0, src1, mask)
    reg.muls_cast(dst, src0, 1, mask)


def _by_duplicate(compute: Compute) -> Compute:
    """The scalar form of an instruction that takes registers only."""

    def with_register(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg) -> None:
        reg.duplicate(dst, scalar, mask)
        compute(dst, src, dst, mask)

    return with_register


def _muls(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg) -> None:
    (_by_duplicate(reg.mul) if dst.dtype is bfloat16 else reg.muls)(dst, src, scalar, mask)


def _axpy(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg) -> None:
    """It rounds once, except for bf16 and for f16 into f32. The scalar has the source's type."""
    if dst.dtype is src.dtype and dst.dtype is not bfloat16:
        reg.axpy(dst, src, scalar, mask)
        return
    product = RegTensor(dst.dtype)
    _muls(product, widened(src, dst.dtype, mask), float16(scalar) if src.dtype is float16 else scalar, mask)
    reg.add(dst, product, dst, mask)


def _with_algorithm(compute: Compute, algorithms: type[Algorithm]) -> Compute:
    """Passes the name of an algorithm, if one stands before the mask, on to a register-level call."""

    def configured(*arguments: Any) -> None:
        *registers, name, mask = arguments
        if current().by_repeats:  # Such a chip has no choice of algorithms, and keeps subnormals.
            registers += [name] * (not isinstance(name, str))
            compute(*registers, mask, algo=algorithms["PRECISION_1ULP_FTZ_FALSE"], precision_mode=False)
        elif not isinstance(name, str):
            compute(*arguments)
        else:
            # Only the tensor level takes these two names to ask for the precision mode.
            precision_mode = name in ("DIFF_COMPENSATION", "FAST_INVERSE")
            compute(*registers, mask, algo=algorithms[name], precision_mode=precision_mode)

    return configured


def _keeps_subnormals(algo: Algorithm | None, precision_mode: bool) -> bool:
    return precision_mode or (algo is not None and algo.name.endswith("FTZ_FALSE"))


def _reciprocal(
    dst: RegTensor, src: RegTensor, mask: MaskReg, algo: Algorithm | None = None, precision_mode: bool = False
) -> None:
    reg.duplicate(dst, 1, mask)
    reg.div(dst, dst, src, mask, precise=_keeps_subnormals(algo, precision_mode))


def _rsqrt(
    dst: RegTensor, src: RegTensor, mask: MaskReg, algo: Algorithm | None = None, precision_mode: bool = False
) -> None:
    negative, precise = MaskReg(), _keeps_subnormals(algo, precision_mode)
    reg.duplicate(dst, 1, mask)
    reg.compares(negative, src, 0, mask, CMPMODE.LT)
    # For f32 the library refines a plain root and quotient. Neither a root nor its reciprocal can be subnormal.
    is_refined = precise and src.dtype is float32
    reg.sqrt(src, src, mask, precise=precise and not is_refined, precision_mode=is_refined)
    reg.div(dst, dst, src, mask, precise=precise and not is_refined)
    reg.select(dst, src, dst, negative)


add = binary("add", reg.add)
sub = binary("sub", reg.sub)
mul = binary("mul", _multiply)
div = binary("div", _with_algorithm(reg.div, DivAlgo))
max = binary("max", reg.max)
min = binary("min", reg.min)
bitwise_and = bitwise("bitwise_and", reg.and_)
bitwise_or = bitwise("bitwise_or", reg.or_)
mul_add_dst = binary("mul_add_dst", _mul_add_dst, reads_dst=True)
"""dst = src0 * src1 + dst, rounded once."""
fused_mul_add = binary("fused_mul_add", _fused_mul_add, reads_dst=True)
"""dst = src0 * dst + src1, rounded once."""
fused_mul_add_relu = binary("fused_mul_add_relu", _then_relu(_fused_mul_add), reads_dst=True)
add_relu = binary("add_relu", _then_relu(reg.add))
sub_relu = binary("sub_relu", _then_relu(reg.sub))
mul_cast = binary("mul_cast", _then_cast(reg.mul))
add_relu_cast = binary("add_relu_cast", _then_cast(_then_relu(reg.add)))
sub_relu_cast = binary("sub_relu_cast", _then_cast(_then_relu(reg.sub)))
abs_sub = binary("abs_sub", reg.abs_sub)
exp_sub = binary("exp_sub", reg.exp_sub)
prelu = binary("prelu", reg.prelu)

adds = with_scalar("adds", reg.adds, reg.add)
subs = with_scalar("subs", _by_duplicate(reg.sub), reg.sub, commutes=False)
muls = with_scalar("muls", _muls, reg.mul)
muls_cast = with_scalar("muls_cast", reg.muls_cast, _muls_cast)
"""From f32 to f16, rounding ties away from zero."""
divs = with_scalar("divs", _by_duplicate(reg.div), reg.div, commutes=False)
maxs = with_scalar("maxs", reg.maxs, reg.max)
mins = with_scalar("mins", reg.mins, reg.min)
ands = with_scalar("ands", _by_duplicate(reg.and_), reg.and_)
ors = with_scalar("ors", _by_duplicate(reg.or_), reg.or_)
leaky_relu = with_scalar("leaky_relu", reg.leaky_relu)
shift_left = shift("shift_left", reg.shift_lefts, reg.shift_left)
shift_right = shift("shift_right", reg.shift_rights, reg.shift_right)
axpy = with_scalar("axpy", _axpy, reads_dst=True)
"""dst = src * scalar + dst."""

exp = unary("exp", _with_algorithm(reg.exp, ExpAlgo))
ln = unary("ln", _with_algorithm(reg.log, LnAlgo))
sqrt = unary("sqrt", _with_algorithm(reg.sqrt, SqrtAlgo))
rsqrt = unary("rsqrt", _with_algorithm(_rsqrt, RsqrtAlgo))
reciprocal = unary("reciprocal", _with_algorithm(_reciprocal, ReciprocalAlgo))
abs = unary("abs", _abs)
neg = unary("neg", reg.neg)
relu = unary("relu", reg.relu)
bitwise_not = unary("bitwise_not", reg.not_)


def mull(dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int) -> None:
    """The low words of the 64-bit products go to dst0, and the high words to dst1."""
    core, tensors = scalar_core(), (dst0, dst1, src0, src1)
    check_types(core, "mull", "level2", *tensors)
    repeats = either_form(core, "mull", dst0.dtype, count, None)
    for tensor in tensors:
        Strides().check("mull", tensor, repeats)
    if repeats.times:
        _long_products.issue("mull", (*tensors, *repeats))


@vector_function
def _long_products(dst0: Pointer, dst1: Pointer, src0: Pointer, src1: Pointer, *repeats: Any) -> None:
    low, high, left, right = (RegTensor(dst0.dtype) for _ in range(4))
    for repeat, (mask,) in repeat_masks(Repeats(*repeats), dst0.dtype.size):
        Strides().load(left, src0, repeat, mask)
        Strides().load(right, src1, repeat, mask)
        reg.mull(low, high, left, right, mask)
        Strides().store(dst0, low, repeat, mask)
        Strides().store(dst1, high, repeat, mask)
