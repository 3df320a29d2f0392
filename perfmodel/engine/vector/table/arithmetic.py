"""Rows that compute lane by lane."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from perfmodel.engine.native import conversions, elementary
from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.context import Word
from perfmodel.engine.vector.table.bit_tags import and_tags, bits_of_and, shifted_tags
from perfmodel.engine.vector.table.row import (
    ALL_FLOATS,
    ANY,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED_INTEGERS,
    WIDE_INTEGERS,
    InstructionInputs,
    TableRow,
    decode,
    encode,
    lane_tags,
    merged_tags,
    no_tags,
    overlaid,
    spread_tags,
    unsigned,
)
from perfmodel.model.dtypes import DType

Formula = Callable[..., Value]
_MULTIPLIABLE = ALL_FLOATS + WIDE_INTEGERS
_WORDS = ("i32", "u32")


def _operand_lanes(x: InstructionInputs) -> list[Value]:
    registers = [x.raw(index) for index in range(len(x.sources))]
    has_scalar = x.settings.operands or x.settings.argument >= 0
    return [*registers, x.scalar_lanes()] if has_scalar else registers


def arithmetic(
    opcode: str,
    types: tuple[str, ...],
    formula: Formula,
    *,
    flushes: bool = False,
    overflows: bool = False,
    at_a_time: Mapping[str, int] | None = None,
) -> TableRow:
    """`formula(x, *numbers)` gets the registers, then the scalar if there is one.

    With `flushes`, subnormal operands and results become zero. With `overflows`, integers can saturate.
    `at_a_time` gives, for types with a long formula, how many lanes one trip of a loop computes.
    """

    def of_floats(x: InstructionInputs, *lanes: Value) -> Value:
        numbers = [decode(operand, x.dtype) for operand in lanes]
        if not flushes:
            return encode(formula(x, *numbers), x.dtype, saturate=bool(x.settings.saturate))
        result = formula(x, *(conversions.flush_subnormal(number, x.dtype.name) for number in numbers))
        return _flushed(encode(result, x.dtype, saturate=bool(x.settings.saturate)), x.dtype)

    def of_integers(x: InstructionInputs, *lanes: Value) -> Value:
        numbers = [decode(operand, x.dtype) for operand in lanes]
        saturate = overflows and bool(x.settings.saturate)
        if saturate:
            # At twice the width nothing overflows, provided that an unsigned difference can go negative.
            is_signed = x.dtype.is_signed or opcode == "VSUB"
            numbers = [number.to(f"{'i' if is_signed else 'u'}{2 * number.bits}") for number in numbers]
        return encode(formula(x, *numbers), x.dtype, saturate=saturate)

    def values(x: InstructionInputs) -> Value:
        compute, lanes = partial(of_floats if x.dtype.is_float else of_integers, x), _operand_lanes(x)
        return x.zeroing(x.code.in_parts(compute, *lanes, lanes=(at_a_time or {}).get(x.dtype.name, x.lanes())))

    return TableRow(opcode, types, values, lane_tags, lanewise=True, spreads_tags=True)


def _flushed(bits: Value, dtype: DType) -> Value:
    exponent = 0x7C00 if dtype.size == 2 else conversions.F32_INFINITY
    return (bits & exponent).equals(0).choose(bits & _sign_bit(bits), bits)


def on_bits(opcode: str, types: tuple[str, ...], formula: Formula, *, bytewise: bool = False) -> TableRow:
    """A row that works on bit patterns: `formula(x, *lanes)` gets unsigned lanes, whatever the type."""

    def byte_tags(x: InstructionInputs) -> Value:
        return x.zeroing(merged_tags(x).view(unsigned(x.dtype.size)))

    def values(x: InstructionInputs) -> Value:
        return x.zeroing(formula(x, *_operand_lanes(x)))

    return TableRow(
        opcode, types, values, byte_tags if bytewise else lane_tags, lanewise=True, spreads_tags=not bytewise
    )


def _multiply_add(x: InstructionInputs, a: Value, b: Value, c: Value) -> Value:
    return elementary.multiply_add(a, b, c, x.dtype.name) if x.dtype.is_float else a * b + c


def _divide(x: InstructionInputs, a: Value, b: Value) -> Value:
    if a.is_float:
        return a / b
    # The lowest value divided by -1 wraps to itself, and would trap here.
    would_trap = b.equals(0) | a.equals(_sign_bit(a)) & b.equals(-1) if a.is_signed else b.equals(0)
    divisor = would_trap.choose(1, b)
    quotient = a / divisor if a.bits == 64 else (a.to("f64") / divisor.to("f64")).to(a.kind)
    return b.equals(0).choose(-1, quotient)


def _noting_zero_divisors(row: TableRow) -> TableRow:
    def values(x: InstructionInputs) -> Value | Sequence[Value]:
        if not x.dtype.is_float:
            flag = x.code.context + 8 * Word.DIVIDED_BY_ZERO
            flag.store(flag.load("i64") | (x.raw(1).equals(0) & x.active()).fold("or").to("i64"))
        return row.values(x)

    return replace(row, values=values)


def _long_product(x: InstructionInputs) -> list[Value]:
    a, b = (decode(x.raw(index), x.dtype).to("u64") for index in (0, 1))
    return [x.zeroing((a * b >> shift).to("u32")) for shift in (0, 32)]


def _with_carry(opcode: str, *, subtracts: bool) -> TableRow:
    """Its results are the carry and the sum. A subtraction adds the complement, so its carry means no borrow."""

    def values(x: InstructionInputs) -> list[Value]:
        a, b = x.raw(0), ~x.raw(1) if subtracts else x.raw(1)
        partial_sum = a + b
        total = partial_sum + (x.raw(2) & 1 if len(x.sources) == 3 else int(subtracts))
        return [x.zeroing(((partial_sum < a) | (total < partial_sum)).to("u32")), x.zeroing(total)]

    def tags(x: InstructionInputs) -> list[Value]:
        found = overlaid(x.raw(0), x.raw(1))
        found = x.zeroing(spread_tags(overlaid(found, x.raw(2) & 0xFF) if len(x.sources) == 3 else found, 4))
        return [found & 0xFF, found]

    return TableRow(opcode, _WORDS, values, tags, lanewise=True, steers=True)


def _sign_bit(lanes: Value) -> int:
    return 1 << lanes.bits - 1


def _negate(x: InstructionInputs, a: Value) -> Value:
    return a ^ _sign_bit(a) if x.dtype.is_float else -a


def _absolute(x: InstructionInputs, a: Value) -> Value:
    return a & _sign_bit(a) - 1 if x.dtype.is_float else a.abs()


def _shift_left(x: InstructionInputs, a: Value, count: Value) -> Value:
    return (count < a.bits).choose(a << (count & a.bits - 1), 0)


def _shift_right(x: InstructionInputs, a: Value, count: Value) -> Value:
    shifted = (a.view(x.dtype.name) >> count.min(a.bits - 1)).view(a.kind)
    return shifted if x.dtype.is_signed else (count < a.bits).choose(shifted, 0)


def _leaky(x: InstructionInputs, a: Value, slope: Value) -> Value:
    return (a > 0).choose(a, a * slope)


def _whole(x: InstructionInputs, a: Value) -> Value:
    return conversions.round_to_whole(a, x.instruction.mode)


def _ramp(x: InstructionInputs) -> Value:
    start = decode(x.scalar_lanes(), x.dtype)
    steps = range(start.lanes)
    return encode(start + x.code.vector(start.kind, steps[::-1] if x.settings.part else steps), x.dtype)


def _with_scalar_form(name: str, row: TableRow, without: str = "") -> dict[str, TableRow]:
    types = tuple(dtype for dtype in row.types if dtype != without)
    return {name: row, f"{name}s": replace(row, opcode=f"{row.opcode}S", types=types)}


def _shifts(name: str, opcode: str, formula: Formula) -> dict[str, TableRow]:
    rows = _with_scalar_form(name, on_bits(opcode, INTEGERS, formula))
    return rows | {f"{name}s": replace(rows[f"{name}s"], tags=partial(shifted_tags, formula), spreads_tags=False)}


def _with_precise_form(
    name: str, opcode: str, types: tuple[str, ...], formula: Formula, at_a_time: Mapping[str, int] | None = None
) -> dict[str, TableRow]:
    return {
        name: arithmetic(opcode, types, formula, flushes=True, at_a_time=at_a_time),
        f"{name}_precise": arithmetic(f"{opcode}_PRECISE", FLOATS, formula, at_a_time=at_a_time),
    }


def _fused(opcode: str, types: tuple[str, ...], formula: Formula) -> TableRow:
    return arithmetic(opcode, types, formula, overflows=True, at_a_time={"f16": 16, "bf16": 16})


_DIVISIONS = {
    **_with_precise_form("div", "VDIV", FLOATS + WIDE_INTEGERS, _divide, dict.fromkeys(WIDE_INTEGERS, 16)),
    # This form corrects the last bit of a plain quotient, so it still flushes subnormals.
    "div_corrected": arithmetic("VDIV_CORRECTED", ("f32",), _divide, flushes=True),
    "div_exact": arithmetic("VDIV_EXACT", ("f32",), _divide),
}

ROWS = {
    **_with_scalar_form("add", arithmetic("VADD", NUMBERS, lambda x, a, b: a + b, overflows=True)),
    "sub": arithmetic("VSUB", NUMBERS, lambda x, a, b: a - b, overflows=True),
    **_with_scalar_form("mul", arithmetic("VMUL", _MULTIPLIABLE, lambda x, a, b: a * b, overflows=True), "bf16"),
    **_with_scalar_form("max", arithmetic("VMAX", NUMBERS, lambda x, a, b: a.max(b))),
    **_with_scalar_form("min", arithmetic("VMIN", NUMBERS, lambda x, a, b: a.min(b))),
    **{name: _noting_zero_divisors(row) for name, row in _DIVISIONS.items()},
    **_with_precise_form("exp", "VEXP", FLOATS, lambda x, a: elementary.exp(a), {"f16": 64}),
    **_with_precise_form("log", "VLN", FLOATS, lambda x, a: elementary.log(a), {"f16": 64}),
    **_with_precise_form("sqrt", "VSQRT", FLOATS, lambda x, a: a.intrinsic("sqrt")),
    "sqrt_exact": arithmetic("VSQRT_EXACT", ("f32",), lambda x, a: a.intrinsic("sqrt")),
    "mul_add_dst": _fused("VMULA", _MULTIPLIABLE, lambda x, dst, a, b: _multiply_add(x, a, b, dst)),
    "mul_dst_add": _fused("VMADD", ALL_FLOATS, _multiply_add),
    "axpy": _fused("VAXPY", (*FLOATS, "i64", "u64"), lambda x, dst, a, k: _multiply_add(x, a, k, dst)),
    "mull": TableRow("VMULL", _WORDS, _long_product, lambda x: [lane_tags(x)] * 2, lanewise=True),
    "add_c": _with_carry("VADDC", subtracts=False),
    "sub_c": _with_carry("VSUBC", subtracts=True),
    "abs_sub": arithmetic("VABSDIF", (*FLOATS, "i64"), lambda x, a, b: (a - b).abs()),
    "relu": arithmetic("VRELU", (*FLOATS, "i32", "i64"), lambda x, a: a.max(0)),
    "leaky_relu": arithmetic("VLRELU", FLOATS, _leaky),
    "prelu": arithmetic("VPRELU", FLOATS, _leaky),
    "truncate": arithmetic("VTRC", ALL_FLOATS, _whole),
    "neg": on_bits("VNEG", FLOATS + SIGNED_INTEGERS, _negate),
    "abs": on_bits("VABS", FLOATS + SIGNED_INTEGERS, _absolute),
    "and": replace(
        on_bits("VAND", ANY, lambda x, a, b: a & b, bytewise=True), tags=and_tags, possible_bits=bits_of_and
    ),
    "or": on_bits("VOR", ANY, lambda x, a, b: a | b, bytewise=True),
    "xor": on_bits("VXOR", ANY, lambda x, a, b: a ^ b, bytewise=True),
    "not": on_bits("VNOT", ANY, lambda x, a: ~a, bytewise=True),
    **_shifts("shift_left", "VSHL", _shift_left),
    **_shifts("shift_right", "VSHR", _shift_right),
    "arange": TableRow("VCI", FLOATS + SIGNED_INTEGERS, _ramp, no_tags),
}
