"""Conversions between types, with what they do to shadows."""

from __future__ import annotations

from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.ir.types import Type
from perfmodel.cpp.lowering.sites import is_users
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar, UnsupportedCode, scalar_type

_FRACTION_BITS = {"half": 10, "bfloat": 7}


def widened(code: FunctionWriter, value: ShadowedScalar, of: Type) -> ShadowedScalar:
    """A 16-bit float as a double, in which the result of one operation is exact enough to be rounded again."""
    if of.name not in _FRACTION_BITS:
        return value._replace(type=scalar_type(of))
    arguments = [f"i64 {code.as_bits(value)}", f"i64 {_FRACTION_BITS[of.name]}"]
    return ShadowedScalar("double", code.call("pm_widen", "double", arguments), value.shadow)


def rounded(code: FunctionWriter, value: ShadowedScalar, to: Type) -> str:
    """A float or a double in another float type."""
    if to.name not in _FRACTION_BITS:
        opcode = "fpext" if to.name == "double" else "fptrunc"
        return value.text if value.type == to.name else code.emit(f"{opcode} {value} to {to.name}")
    double = value.text if value.type == "double" else code.emit(f"fpext {value} to double")
    return code.from_bits(code.call("pm_round", "i64", [f"double {double}", f"i64 {_FRACTION_BITS[to.name]}"]), "i16")


def saturated(code: FunctionWriter, value: ShadowedScalar, of: Type, to: Type, opcode: str) -> str:
    """A float as an integer."""
    if to.bits > 64:
        raise UnsupportedCode("a conversion from a float to a 128-bit integer")
    value = widened(code, value, of)
    return code.call(f"llvm.{opcode}.sat.{to.name}.f{32 if value.type == 'float' else 64}", to.name, [value])


def element_of(of: Type) -> Type:
    return of.parts[0] if of.kind == "vector" else of


def is_repacking(instruction: LlvmInstruction) -> bool:
    """Whether LLVM made the instruction to put a struct's members into an integer or to take them out of it."""
    return ".insert." in instruction.result or ".extract." in instruction.result


def convert(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    (operand,) = instruction.operands
    if instruction.opcode == "bitcast":
        code.define(instruction, _reinterpreted(code, code.scalars(operand), operand.type, instruction.type))
        return
    of, to = element_of(operand.type), element_of(instruction.type)
    code.define(instruction, [_converted(code, instruction, value, of, to) for value in code.scalars(operand)])


def _converted(
    code: FunctionWriter, instruction: LlvmInstruction, value: ShadowedScalar, of: Type, to: Type
) -> ShadowedScalar:
    opcode, name = instruction.opcode, scalar_type(to)
    if opcode == "addrspacecast":
        return value
    if opcode == "ptrtoint":
        address = code.support("address", code.site(), value.text)
        # Marked as pure, the call goes if the integer is only made into a pointer again.
        code.lines[-1] += " memory(none) willreturn"
        return ShadowedScalar(name, code.resized(address, 64, to.bits), pointer=value.text if to.bits == 64 else "")
    if opcode == "inttoptr":
        code.steer(value)
        text = value.pointer or code.as_bits(value)
        return ShadowedScalar(name, code.call("pm_ub_pointer", "i64", [f"i64 {text}"]) if to.address_space else text)
    if opcode in ("fptosi", "fptoui"):
        return ShadowedScalar(name, saturated(code, value, of, to, opcode), value.shadow)
    if opcode in ("fpext", "fptrunc"):
        return ShadowedScalar(name, rounded(code, widened(code, value, of), to), value.shadow)
    if opcode in ("sitofp", "uitofp"):
        if of.bits > 64:
            raise UnsupportedCode("a conversion from a 128-bit integer to a float")
        exact = "double" if name == "i16" else name
        return ShadowedScalar(
            name, rounded(code, ShadowedScalar(exact, code.emit(f"{opcode} {value} to {exact}")), to), value.shadow
        )
    shadow = value.shadow
    if value.text.isdigit() and not shadow and (opcode != "trunc" or int(value.text) >> to.bits == 0):
        sign = int(value.text) >> of.bits - 1 if opcode == "sext" else 0
        return ShadowedScalar(name, str((int(value.text) - (sign << of.bits)) % (1 << to.bits)))
    if is_repacking(instruction):
        shadow = _low_bytes(code, shadow, min(of.bits, to.bits))
    elif opcode == "trunc" and instruction.result.startswith("%conv") and of.bits <= 64:
        shadow = code.shadow_of((value, ShadowedScalar(name, "", _wrap_mark(code, instruction, value, to))))
    return ShadowedScalar(name, code.emit(f"{opcode} {value} to {name}"), shadow)


def _wrap_mark(code: FunctionWriter, instruction: LlvmInstruction, value: ShadowedScalar, to: Type) -> str:
    """The site's text is the width, and then the variable that takes the value, if it is the user's."""
    info, variable = code.unit.info, code.function.variables.get(instruction.result, "")
    if instruction.location and not is_users(info.frames(instruction.location)[0]):
        return ""
    name = info.text(variable, "name") if variable and is_users(info.frame(variable)) else ""
    return code.support("narrow", code.site(f"{to.bits} {name}"), code.as_bits(value, signed=True), to.bits)


def _low_bytes(code: FunctionWriter, shadow: str, bits: int) -> str:
    return code.emit(f"and i64 {shadow}, {(1 << max(bits, 8)) - 1}") if shadow and bits < 64 else shadow


def _reinterpreted(code: FunctionWriter, values: list[ShadowedScalar], of: Type, to: Type) -> list[ShadowedScalar]:
    old, new, total = element_of(of).bits, element_of(to).bits, of.bits
    name = scalar_type(element_of(to))
    if old == new:
        return [
            ShadowedScalar(name, code.from_bits(code.as_bits(each, old), name, old), each.shadow) for each in values
        ]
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
            ShadowedScalar(
                name, code.from_bits(part, name, total), _low_bytes(code, code.resized(marks, total, 64), new)
            )
        )
    return results
