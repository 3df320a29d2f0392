"""Rows that compute lane by lane."""

from __future__ import annotations

from collections.abc import Callable

from perfmodel.native import conversions, elementary
from perfmodel.native.builder import Value
from perfmodel.native.context import Word
from perfmodel.vector.table.row import (
    ALL_FLOATS,
    ANY,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED_INTEGERS,
    WIDE_INTEGERS,
    Operands,
    Row,
    decode,
    encode,
    lane_tags,
    merged_tags,
    no_tags,
)

Formula = Callable[..., Value]
_MULTIPLIABLE = ALL_FLOATS + WIDE_INTEGERS


def _operand_lanes(x: Operands) -> list[Value]:
    registers = [x.raw(index) for index in range(len(x.sources))]
    has_scalar = x.settings.operands or x.settings.argument >= 0
    return [*registers, x.scalar_lanes()] if has_scalar else registers


def arithmetic(
    opcode: str, types: tuple[str, ...], formula: Formula, *, flushes: bool = False, overflows: bool = False
) -> Row:
    """`formula(x, *numbers)` gets the registers, then the scalar if there is one.

    With `flushes`, subnormal operands and results become zero. With `overflows`, integers can saturate.
    """

    def values(x: Operands) -> Value:
        numbers = [decode(lanes, x.dtype) for lanes in _operand_lanes(x)]
        saturate = bool(x.settings.saturate) and (x.dtype.is_float or overflows)
        if saturate and not x.dtype.is_float:
            numbers = [number.to("i128" if x.dtype.name == "u32" else "i64") for number in numbers]
        if not (flushes and x.dtype.is_float):
            return x.zeroing(encode(formula(x, *numbers), x.dtype, saturate=saturate))
        result = formula(x, *(conversions.flush_subnormal(number, x.dtype.name) for number in numbers))
        rounded = decode(encode(result, x.dtype), x.dtype)
        return x.zeroing(encode(conversions.flush_subnormal(rounded, x.dtype.name), x.dtype, saturate=saturate))

    return Row(opcode, types, values, lane_tags, lanewise=True)


def on_bits(opcode: str, types: tuple[str, ...], formula: Formula, *, bytewise: bool = False) -> Row:
    """`formula(x, *lanes)` gets unsigned lanes, whatever the type."""

    def byte_tags(x: Operands) -> Value:
        return x.zeroing(merged_tags(x).view(f"u{8 * x.dtype.size}"))

    def values(x: Operands) -> Value:
        return x.zeroing(formula(x, *_operand_lanes(x)))

    return Row(opcode, types, values, byte_tags if bytewise else lane_tags, lanewise=True)


def _multiply_add(x: Operands, a: Value, b: Value, c: Value) -> Value:
    if not x.dtype.is_float:
        return a * b + c
    return a.intrinsic("fma", b, c) if x.dtype.size == 4 else elementary.multiply_add_to_odd(a, b, c)


def _divide(x: Operands, a: Value, b: Value) -> Value:
    if a.is_float:
        return a / b
    by_zero = b.equals(0)
    flag = x.code.context + 8 * Word.DIVIDED_BY_ZERO
    flag.store(flag.load("i64") | (by_zero & x.active()).fold("or").to("i64"))
    undefined = by_zero | a.equals(1 << a.bits - 1) & b.equals(-1) if a.is_signed else by_zero
    divisor = undefined.choose(1, b)
    quotient = a / divisor if a.bits == 64 else (a.to("f64") / divisor.to("f64")).to(a.kind)
    return undefined.choose(-1, quotient)


def _sign_bit(lanes: Value) -> int:
    return 1 << lanes.bits - 1


def _negate(x: Operands, a: Value) -> Value:
    return a ^ _sign_bit(a) if x.dtype.is_float else -a


def _absolute(x: Operands, a: Value) -> Value:
    return a & _sign_bit(a) - 1 if x.dtype.is_float else a.abs()


def _shift_left(x: Operands, a: Value, count: Value) -> Value:
    return (count < a.bits).choose(a << (count & a.bits - 1), 0)


def _shift_right(x: Operands, a: Value, count: Value) -> Value:
    shifted = (a.view(x.dtype.name) >> count.min(a.bits - 1)).view(a.kind)
    return shifted if x.dtype.is_signed else (count < a.bits).choose(shifted, 0)


def _leaky(x: Operands, a: Value, slope: Value) -> Value:
    return (a > 0).choose(a, a * slope)


def _whole(x: Operands, a: Value) -> Value:
    return conversions.round_to_whole(a, x.instruction.mode)


def _ramp(x: Operands) -> Value:
    start = decode(x.scalar_lanes(), x.dtype)
    steps = range(start.lanes)
    return encode(start + x.code.vector(start.kind, steps[::-1] if x.settings.part else steps), x.dtype)


def _with_scalar_form(name: str, row: Row, scalar_opcode: str) -> dict[str, Row]:
    types = tuple(dtype for dtype in row.types if (name, dtype) != ("mul", "bf16"))
    return {name: row, f"{name}s": Row(scalar_opcode, types, row.values, row.tags, lanewise=True)}


def _with_precise_form(name: str, opcode: str, types: tuple[str, ...], formula: Formula) -> dict[str, Row]:
    return {
        name: arithmetic(opcode, types, formula, flushes=True),
        f"{name}_precise": arithmetic(f"{opcode}_PRECISE", types, formula),
    }


ROWS = {
    **_with_scalar_form("add", arithmetic("VADD", NUMBERS, lambda x, a, b: a + b, overflows=True), "VADDS"),
    "sub": arithmetic("VSUB", NUMBERS, lambda x, a, b: a - b, overflows=True),
    **_with_scalar_form(
        "mul",
        arithmetic("VMUL", (*_MULTIPLIABLE, "i8", "u8"), lambda x, a, b: a * b, overflows=True),
        "VMULS",
    ),
    **_with_scalar_form("max", arithmetic("VMAX", NUMBERS, lambda x, a, b: a.max(b)), "VMAXS"),
    **_with_scalar_form("min", arithmetic("VMIN", NUMBERS, lambda x, a, b: a.min(b)), "VMINS"),
    **_with_precise_form("div", "VDIV", FLOATS + WIDE_INTEGERS, _divide),
    **_with_precise_form("exp", "VEXP", FLOATS, lambda x, a: elementary.exp(a)),
    **_with_precise_form("log", "VLN", FLOATS, lambda x, a: elementary.log(a)),
    **_with_precise_form("sqrt", "VSQRT", FLOATS, lambda x, a: a.intrinsic("sqrt")),
    "mul_add_dst": arithmetic("VMULA", _MULTIPLIABLE, lambda x, dst, a, b: _multiply_add(x, a, b, dst), overflows=True),
    "mul_dst_add": arithmetic("VMADD", (*ALL_FLOATS, "i64", "u64"), _multiply_add),
    "axpy": arithmetic("VAXPY", (*FLOATS, "i64", "u64"), lambda x, dst, a, k: _multiply_add(x, a, k, dst)),
    "abs_sub": arithmetic("VABSDIF", (*FLOATS, "i64"), lambda x, a, b: (a - b).abs()),
    "relu": arithmetic("VRELU", (*FLOATS, "i32", "i64"), lambda x, a: a.max(0)),
    "leaky_relu": arithmetic("VLRELU", FLOATS, _leaky),
    "prelu": arithmetic("VPRELU", FLOATS, _leaky),
    "truncate": arithmetic("VTRC", ALL_FLOATS, _whole),
    "neg": on_bits("VNEG", FLOATS + SIGNED_INTEGERS, _negate),
    "abs": on_bits("VABS", FLOATS + SIGNED_INTEGERS, _absolute),
    "and": on_bits("VAND", ANY, lambda x, a, b: a & b, bytewise=True),
    "or": on_bits("VOR", ANY, lambda x, a, b: a | b, bytewise=True),
    "xor": on_bits("VXOR", ANY, lambda x, a, b: a ^ b, bytewise=True),
    "not": on_bits("VNOT", ANY, lambda x, a: ~a, bytewise=True),
    **_with_scalar_form("shift_left", on_bits("VSHL", INTEGERS, _shift_left), "VSHLS"),
    **_with_scalar_form("shift_right", on_bits("VSHR", INTEGERS, _shift_right), "VSHRS"),
    "arange": Row("VCI", FLOATS + SIGNED_INTEGERS, _ramp, no_tags),
}
