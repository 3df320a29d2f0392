"""Instructions that compute values. None of the results is left undefined, and none can trap."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from perfmodel.cpp.ir.parser import BINARY, CASTS, LlvmInstruction
from perfmodel.cpp.ir.types import Type
from perfmodel.cpp.lowering.casts import convert, element_of, is_repacking, rounded, widened
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar
from perfmodel.cpp.protocol import Mark


def _binary(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    of, (left, right) = element_of(instruction.type), map(code.scalars, instruction.operands)
    compute = _float_result if of.kind == "float" else _integer_result
    code.define(instruction, [compute(code, instruction, of, a, b) for a, b in zip(left, right, strict=True)])


def _float_result(
    code: FunctionWriter, instruction: LlvmInstruction, of: Type, a: ShadowedScalar, b: ShadowedScalar
) -> ShadowedScalar:
    x, y = widened(code, a, of), widened(code, b, of)
    result = ShadowedScalar(x.type, code.emit(f"{instruction.opcode} {x}, {y.text}"))
    return ShadowedScalar(a.type, rounded(code, result, of), code.shadow_of((a, b)))


def _integer_result(
    code: FunctionWriter, instruction: LlvmInstruction, of: Type, a: ShadowedScalar, b: ShadowedScalar
) -> ShadowedScalar:
    opcode, pointer = instruction.opcode, ""
    is_safe = b.text.isdigit() and 0 < int(b.text) < (of.bits if "sh" in opcode else (1 << of.bits) - 1)
    if opcode in ("udiv", "sdiv", "urem", "srem") and not (is_safe and of.bits <= 64):
        is_zero = code.emit(f"icmp eq {b}, 0")
        mark = code.support("check_divisor", code.site(), code.resized(is_zero, 1, 64), b.shadow)
        text = _quotient(code, opcode, of, a, ShadowedScalar(b.type, _one_if(code, is_zero, b)))
        b = b._replace(shadow=code.shadow_of((b, ShadowedScalar("i64", "", mark))))
    elif opcode in ("shl", "lshr", "ashr") and not is_safe:
        is_unknown = code.support("check_shift", code.site(), code.as_bits(b, signed=True), of.bits, b.shadow)
        text = code.emit(f"{opcode} {a}, {_one_if(code, code.resized(is_unknown, 64, 1), b)}")
    else:
        text = code.emit(f"{opcode} {a}, {b.text}")
    if (opcode == "add" and bool(a.pointer) != bool(b.pointer)) or (opcode == "sub" and a.pointer and not b.pointer):
        pointer = code.emit(f"{opcode} i64 {a.pointer or a.text}, {b.pointer or b.text}")
    return ShadowedScalar(a.type, text, _integer_shadow(code, instruction, a, b), pointer)


def _one_if(code: FunctionWriter, condition: str, value: ShadowedScalar) -> str:
    return code.emit(f"select i1 {condition}, {value.type} 1, {value}")


def _quotient(code: FunctionWriter, opcode: str, of: Type, a: ShadowedScalar, divisor: ShadowedScalar) -> str:
    signed = opcode[0] == "s"
    if of.bits > 64:
        # LLVM calls a library for 128 bits, and writes wider divisions out.
        x, y = (code.as_bits(each, 2 * of.bits, signed=signed) for each in (a, divisor))
        return code.resized(code.emit(f"{opcode} i{2 * of.bits} {x}, {y}"), 2 * of.bits, of.bits)
    if not signed:
        return code.emit(f"{opcode} {a}, {divisor.text}")
    # The lowest integer divided by -1 would trap. It wraps, as other signed overflow does.
    negates = code.emit(f"icmp eq {divisor}, -1")
    dividend = code.emit(f"select i1 {negates}, {a.type} {code.emit(f'sub {a.type} 0, {a.text}')}, {a}")
    return code.emit(f"{opcode} {a.type} {dividend}, {_one_if(code, negates, divisor)}")


def _integer_shadow(code: FunctionWriter, instruction: LlvmInstruction, a: ShadowedScalar, b: ShadowedScalar) -> str:
    """Members that share an integer keep their own shadows, since only some of them may be set."""
    if not (a.shadow or b.shadow):
        return ""
    if instruction.result.startswith("%bf.clear"):
        # Setting one bit-field reads the others, so their word counts as set from then on.
        return _marks_from(code, a.shadow, Mark.ABSENT)
    if not is_repacking(instruction):
        # Code that takes a remainder or some bits does not mind that others were cut off before.
        shadow = code.shadow_of((a, b))
        return _marks_from(code, shadow, Mark.UNSET) if instruction.opcode in ("and", "urem", "srem") else shadow
    if instruction.opcode == "or":
        return code.emit(f"or i64 {a.shadow or 0}, {b.shadow or 0}")
    if instruction.opcode == "and":
        return code.emit(f"and i64 {a.shadow or 0}, {int(b.text) % (1 << 64)}")
    return code.emit(f"{instruction.opcode} i64 {a.shadow}, {b.text}") if int(b.text) < 64 else ""


def _marks_from(code: FunctionWriter, shadow: str, lowest: Mark) -> str:
    is_kept = code.emit(f"icmp uge i8 {code.resized(shadow, 64, 8)}, {lowest.value}")
    return code.emit(f"select i1 {is_kept}, i64 {shadow}, i64 0")


def _negation(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    def negated(value: ShadowedScalar) -> ShadowedScalar:
        return value._replace(text=code.emit(f"xor {value}, 32768" if value.type == "i16" else f"fneg {value}"))

    code.define(instruction, map(negated, code.scalars(instruction.operands[0])))


def _comparison(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    of, results = element_of(instruction.operands[0].type), []
    for a, b in zip(*map(code.scalars, instruction.operands), strict=True):
        x, y = widened(code, a, of), widened(code, b, of)
        if of.address_space:
            x, y = (
                ShadowedScalar("i64", code.support("comparable", code.site(), p.text, q.text))
                for p, q in ((a, b), (b, a))
            )
        text = code.emit(f"{instruction.opcode} {instruction.detail} {x}, {y.text}")
        results.append(ShadowedScalar("i1", text, code.shadow_of((a, b))))
    code.define(instruction, results)


def _selection(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    conditions, chosen, others = map(code.scalars, instruction.operands)
    results = []
    for index, ((_, of), a, b) in enumerate(zip(instruction.type.scalars, chosen, others, strict=True)):
        condition = conditions[index % len(conditions)]
        arms = ShadowedScalar("i64", "", code.emit(f"select {condition}, i64 {a.shadow or 0}, i64 {b.shadow or 0}"))
        if of.kind == "pointer":
            code.steer(condition)
        shadow = (
            "" if of.kind == "pointer" else code.shadow_of((condition, arms) if a.shadow or b.shadow else (condition,))
        )
        results.append(ShadowedScalar(a.type, code.emit(f"select {condition}, {a}, {b}"), shadow))
    code.define(instruction, results)


def _member(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    whole, *inserted = map(code.scalars, instruction.operands)
    first, part = 0, instruction.operands[0].type
    for index in instruction.detail:
        first += sum(len(part.part(earlier)[1].scalars) for earlier in range(index))
        part = part.part(index)[1]
    end = first + len(part.scalars)
    code.define(instruction, [*whole[:first], *inserted[0], *whole[end:]] if inserted else whole[first:end])


def _lane(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    """An index outside the vector reads its first lane, and writes none."""
    lanes, *others, (index,) = map(code.scalars, instruction.operands)
    code.steer(index)

    def at(position: int, chosen: ShadowedScalar, other: ShadowedScalar) -> ShadowedScalar:
        if index.text.isdigit():
            return chosen if int(index.text) == position else other
        choice = f"select i1 {code.emit(f'icmp eq {index}, {position}')}"
        shadow = code.emit(f"{choice}, i64 {chosen.shadow or 0}, i64 {other.shadow or 0}")
        return ShadowedScalar(chosen.type, code.emit(f"{choice}, {chosen}, {other}"), shadow)

    if others:
        code.define(instruction, [at(position, others[0][0], lane) for position, lane in enumerate(lanes)])
    else:
        code.define(
            instruction, [reduce(lambda found, each: at(each, lanes[each], found), range(len(lanes)), lanes[0])]
        )


def _shuffle(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    first, second, indices = map(code.scalars, instruction.operands)
    code.define(instruction, [(first + second)[int(index.text)] for index in indices])


HANDLERS: dict[str, Callable[[FunctionWriter, LlvmInstruction], None]] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(CASTS, convert),
    "fneg": _negation,
    "icmp": _comparison,
    "fcmp": _comparison,
    "select": _selection,
    "freeze": lambda code, instruction: code.define(instruction, code.scalars(instruction.operands[0])),
    "extractvalue": _member,
    "insertvalue": _member,
    "extractelement": _lane,
    "insertelement": _lane,
    "shufflevector": _shuffle,
}
