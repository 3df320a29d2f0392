"""Instructions that compute values. None of the results is left undefined, and none can trap."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from perfmodel.cpp.ir.parser import BINARY, CASTS, LlvmInstruction
from perfmodel.cpp.ir.types import Type
from perfmodel.cpp.lowering.sites import is_users
from perfmodel.cpp.lowering.writer import FunctionWriter, Scalar, UnsupportedCode, scalar_type
from perfmodel.cpp.protocol import Mark

_FRACTION_BITS = {"half": 10, "bfloat": 7}


def widened(code: FunctionWriter, value: Scalar, of: Type) -> Scalar:
    """A 16-bit float as a double, in which the result of one operation is exact enough to be rounded again."""
    if of.name not in _FRACTION_BITS:
        return value._replace(type=scalar_type(of))
    arguments = [f"i64 {code.as_bits(value)}", f"i64 {_FRACTION_BITS[of.name]}"]
    return Scalar("double", code.call("pm_widen", "double", arguments), value.shadow)


def rounded(code: FunctionWriter, value: Scalar, to: Type) -> str:
    """A float or a double in another float type."""
    if to.name not in _FRACTION_BITS:
        opcode = "fpext" if to.name == "double" else "fptrunc"
        return value.text if value.type == to.name else code.emit(f"{opcode} {value} to {to.name}")
    double = value.text if value.type == "double" else code.emit(f"fpext {value} to double")
    return code.from_bits(code.call("pm_round", "i64", [f"double {double}", f"i64 {_FRACTION_BITS[to.name]}"]), "i16")


def saturated(code: FunctionWriter, value: Scalar, of: Type, to: Type, opcode: str) -> str:
    """A float as an integer."""
    if to.bits > 64:
        raise UnsupportedCode("a conversion from a float to a 128-bit integer")
    value = widened(code, value, of)
    return code.call(f"llvm.{opcode}.sat.{to.name}.f{32 if value.type == 'float' else 64}", to.name, [value])


def _element(of: Type) -> Type:
    return of.parts[0] if of.kind == "vector" else of


def _binary(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    of, (left, right) = _element(instruction.type), map(code.scalars, instruction.operands)
    compute = _float_result if of.kind == "float" else _integer_result
    code.define(instruction, [compute(code, instruction, of, a, b) for a, b in zip(left, right, strict=True)])


def _float_result(code: FunctionWriter, instruction: LlvmInstruction, of: Type, a: Scalar, b: Scalar) -> Scalar:
    x, y = widened(code, a, of), widened(code, b, of)
    result = Scalar(x.type, code.emit(f"{instruction.opcode} {x}, {y.text}"))
    return Scalar(a.type, rounded(code, result, of), code.shadow_of((a, b)))


def _integer_result(code: FunctionWriter, instruction: LlvmInstruction, of: Type, a: Scalar, b: Scalar) -> Scalar:
    opcode, pointer = instruction.opcode, ""
    is_safe = b.text.isdigit() and 0 < int(b.text) < (of.bits if "sh" in opcode else (1 << of.bits) - 1)
    if opcode in ("udiv", "sdiv", "urem", "srem") and not (is_safe and of.bits <= 64):
        text = _quotient(code, opcode, of, a, b)
    elif opcode in ("shl", "lshr", "ashr") and not is_safe:
        is_unknown = code.support("check_shift", code.site(), code.as_bits(b, signed=True), of.bits, b.shadow)
        text = code.emit(f"{opcode} {a}, {_one_if(code, code.resized(is_unknown, 64, 1), b)}")
    else:
        text = code.emit(f"{opcode} {a}, {b.text}")
    if (opcode == "add" and bool(a.pointer) != bool(b.pointer)) or (opcode == "sub" and a.pointer and not b.pointer):
        pointer = code.emit(f"{opcode} i64 {a.pointer or a.text}, {b.pointer or b.text}")
    return Scalar(a.type, text, _integer_shadow(code, instruction, a, b), pointer)


def _one_if(code: FunctionWriter, condition: str, value: Scalar) -> str:
    return code.emit(f"select i1 {condition}, {value.type} 1, {value}")


def _quotient(code: FunctionWriter, opcode: str, of: Type, a: Scalar, b: Scalar) -> str:
    is_zero = code.emit(f"icmp eq {b}, 0")
    code.support("check_divisor", code.site(), code.resized(is_zero, 1, 64), b.shadow)
    divisor, signed = Scalar(b.type, _one_if(code, is_zero, b)), opcode[0] == "s"
    if of.bits > 64:
        # LLVM calls a library for 128 bits, and writes wider divisions out.
        x, y = (code.as_bits(each, 2 * of.bits, signed=signed) for each in (a, divisor))
        return code.resized(code.emit(f"{opcode} i{2 * of.bits} {x}, {y}"), 2 * of.bits, of.bits)
    if not signed:
        return code.emit(f"{opcode} {a}, {divisor.text}")
    # The lowest integer divided by -1 would trap. It wraps, as other signed overflow does.
    negates = code.emit(f"icmp eq {b}, -1")
    dividend = code.emit(f"select i1 {negates}, {a.type} {code.emit(f'sub {a.type} 0, {a.text}')}, {a}")
    return code.emit(f"{opcode} {a.type} {dividend}, {_one_if(code, negates, divisor)}")


def _is_repacking(instruction: LlvmInstruction) -> bool:
    """Whether LLVM made the instruction to put a struct's members into an integer or to take them out of it."""
    return ".insert." in instruction.result or ".extract." in instruction.result


def _integer_shadow(code: FunctionWriter, instruction: LlvmInstruction, a: Scalar, b: Scalar) -> str:
    """Members that share an integer keep their own shadows, since only some of them may be set."""
    if not (a.shadow or b.shadow):
        return ""
    if instruction.result.startswith("%bf.clear"):
        # Setting one bit-field reads the others, so their word counts as set from then on.
        return _marks_from(code, a.shadow, Mark.ABSENT)
    if not _is_repacking(instruction):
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
    def negated(value: Scalar) -> Scalar:
        return value._replace(text=code.emit(f"xor {value}, 32768" if value.type == "i16" else f"fneg {value}"))

    code.define(instruction, map(negated, code.scalars(instruction.operands[0])))


def _comparison(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    of, results = _element(instruction.operands[0].type), []
    for a, b in zip(*map(code.scalars, instruction.operands), strict=True):
        x, y = widened(code, a, of), widened(code, b, of)
        if of.address_space:
            x, y = (Scalar("i64", code.support("comparable", code.site(), p.text, q.text)) for p, q in ((a, b), (b, a)))
        text = code.emit(f"{instruction.opcode} {instruction.detail} {x}, {y.text}")
        results.append(Scalar("i1", text, code.shadow_of((a, b))))
    code.define(instruction, results)


def _cast(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    (operand,) = instruction.operands
    if instruction.opcode == "bitcast":
        code.define(instruction, _reinterpreted(code, code.scalars(operand), operand.type, instruction.type))
        return
    of, to = _element(operand.type), _element(instruction.type)
    code.define(instruction, [_converted(code, instruction, value, of, to) for value in code.scalars(operand)])


def _converted(code: FunctionWriter, instruction: LlvmInstruction, value: Scalar, of: Type, to: Type) -> Scalar:
    opcode, name = instruction.opcode, scalar_type(to)
    if opcode == "addrspacecast":
        return value
    if opcode == "ptrtoint":
        address = code.support("address", code.site(), value.text)
        # Marked as pure, the call goes if the integer is only made into a pointer again.
        code.lines[-1] += " memory(none) willreturn"
        return Scalar(name, code.resized(address, 64, to.bits), pointer=value.text if to.bits == 64 else "")
    if opcode == "inttoptr":
        code.steer(value)
        text = value.pointer or code.as_bits(value)
        return Scalar(name, code.call("pm_ub_pointer", "i64", [f"i64 {text}"]) if to.address_space else text)
    if opcode in ("fptosi", "fptoui"):
        return Scalar(name, saturated(code, value, of, to, opcode), value.shadow)
    if opcode in ("fpext", "fptrunc"):
        return Scalar(name, rounded(code, widened(code, value, of), to), value.shadow)
    if opcode in ("sitofp", "uitofp"):
        if of.bits > 64:
            raise UnsupportedCode("a conversion from a 128-bit integer to a float")
        exact = "double" if name == "i16" else name
        return Scalar(name, rounded(code, Scalar(exact, code.emit(f"{opcode} {value} to {exact}")), to), value.shadow)
    shadow = value.shadow
    if value.text.isdigit() and not shadow and (opcode != "trunc" or int(value.text) >> to.bits == 0):
        sign = int(value.text) >> of.bits - 1 if opcode == "sext" else 0
        return Scalar(name, str((int(value.text) - (sign << of.bits)) % (1 << to.bits)))
    if _is_repacking(instruction):
        shadow = _low_bytes(code, shadow, min(of.bits, to.bits))
    elif opcode == "trunc" and instruction.result.startswith("%conv") and of.bits <= 64:
        shadow = code.shadow_of((value, Scalar(name, "", _wrap_mark(code, instruction, value, to))))
    return Scalar(name, code.emit(f"{opcode} {value} to {name}"), shadow)


def _wrap_mark(code: FunctionWriter, instruction: LlvmInstruction, value: Scalar, to: Type) -> str:
    """The site's text is the width, and then the variable that takes the value, if it is the user's."""
    info, variable = code.unit.info, code.function.variables.get(instruction.result, "")
    if instruction.location and not is_users(info.frames(instruction.location)[0]):
        return ""
    name = info.text(variable, "name") if variable and is_users(info.frame(variable)) else ""
    return code.support("narrow", code.site(f"{to.bits} {name}"), code.as_bits(value, signed=True), to.bits)


def _low_bytes(code: FunctionWriter, shadow: str, bits: int) -> str:
    return code.emit(f"and i64 {shadow}, {(1 << max(bits, 8)) - 1}") if shadow and bits < 64 else shadow


def _reinterpreted(code: FunctionWriter, values: list[Scalar], of: Type, to: Type) -> list[Scalar]:
    old, new, total = _element(of).bits, _element(to).bits, of.bits
    name = scalar_type(_element(to))
    if old == new:
        return [Scalar(name, code.from_bits(code.as_bits(each, old), name, old), each.shadow) for each in values]
    whole, shadows = "0", "0"
    for index, value in enumerate(values):
        shadow = code.resized(_low_bytes(code, value.shadow, old) or "0", 64, total)
        part, marks = (
            code.emit(f"shl i{total} {each}, {index * old}") for each in (code.as_bits(value, total), shadow)
        )
        whole, shadows = code.emit(f"or i{total} {whole}, {part}"), code.emit(f"or i{total} {shadows}, {marks}")
    results = []
    for start in range(0, total, new):
        part, marks = (code.emit(f"lshr i{total} {each}, {start}") for each in (whole, shadows))
        results.append(
            Scalar(name, code.from_bits(part, name, total), _low_bytes(code, code.resized(marks, total, 64), new))
        )
    return results


def _selection(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    conditions, chosen, others = map(code.scalars, instruction.operands)
    results = []
    for index, ((_, of), a, b) in enumerate(zip(instruction.type.scalars, chosen, others, strict=True)):
        condition = conditions[index % len(conditions)]
        arms = Scalar("i64", "", code.emit(f"select {condition}, i64 {a.shadow or 0}, i64 {b.shadow or 0}"))
        if of.kind == "pointer":
            code.steer(condition)
        shadow = (
            "" if of.kind == "pointer" else code.shadow_of((condition, arms) if a.shadow or b.shadow else (condition,))
        )
        results.append(Scalar(a.type, code.emit(f"select {condition}, {a}, {b}"), shadow))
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

    def at(position: int, chosen: Scalar, other: Scalar) -> Scalar:
        if index.text.isdigit():
            return chosen if int(index.text) == position else other
        choice = f"select i1 {code.emit(f'icmp eq {index}, {position}')}"
        shadow = code.emit(f"{choice}, i64 {chosen.shadow or 0}, i64 {other.shadow or 0}")
        return Scalar(chosen.type, code.emit(f"{choice}, {chosen}, {other}"), shadow)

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
    **dict.fromkeys(CASTS, _cast),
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
