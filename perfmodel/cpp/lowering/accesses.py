"""Variables in memory, addresses, loads and stores. The support code carries out every access."""

from __future__ import annotations

from collections.abc import Callable

from perfmodel.cpp.ir.module import readable
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.lowering.constants import element_offset
from perfmodel.cpp.lowering.preparation import UNSET
from perfmodel.cpp.lowering.sites import SourceVariable
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar, UnsupportedCode, constant, scalar_type
from perfmodel.cpp.protocol import Mark, PointerKind, split_pointer
from perfmodel.cpp.simt.protocol import BUILT_INS

_EVERY_BYTE = 0x0101010101010101


def new_variable(code: FunctionWriter, name: str, size: int | str) -> ShadowedScalar:
    """Memory that lasts until the function returns, described as the variable that the IR calls `name`."""
    info, variables, number = code.unit.info, code.unit.source.variables, 0
    if node := code.function.variables.get(name):
        number = len(variables)
        variables.append(SourceVariable(info.text(node, "name"), info.type(info.node(node).get("type", "null"))))
    return ShadowedScalar("i64", code.support("variable", code.site(), size, number))


def allocate(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    size = instruction.detail.size
    for count in map(code.scalar, instruction.operands):
        code.steer(count)
        size = code.emit(f"mul i64 {code.as_bits(count)}, {size}")
    code.define(instruction, [new_variable(code, instruction.result, size)])


def _unset_place(code: FunctionWriter, pointer: LlvmOperand) -> tuple[int, int] | None:
    """The variable's number and the offset, for a pointer into the bytes that stand for an unset variable."""
    value = pointer.value
    if type(value) is LlvmInstruction and value.opcode == "getelementptr":
        place = _unset_place(code, value.operands[0])
        return place and (place[0], place[1] + element_offset(value)[0])
    if type(value) is not str:
        return None
    return (int(value.removeprefix(UNSET)), 0) if value.startswith(UNSET) else code.unset_places.get(value)


def _unset_mark(code: FunctionWriter, number: int, offset: int | None) -> int:
    """The last mark stands for all the variables that get none of their own."""
    known, origin = code.unit.source.unset, (code.unit.unset[number], offset)
    if origin not in known and Mark.UNSET + len(known) < Mark.QUOTIENT - 1:
        known.append(origin)
    return Mark.UNSET + (known.index(origin) if origin in known else len(known))


def _address(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    if place := _unset_place(code, LlvmOperand(instruction.type, instruction)):
        code.unset_places[instruction.result] = place
        code.define(instruction, [ShadowedScalar("i64", "0")])
        return
    address, (offset, scaled) = code.scalar(instruction.operands[0]).text, element_offset(instruction)
    for operand, scale in scaled:
        code.steer(index := code.scalar(operand))
        distance = code.emit(f"mul i64 {code.as_bits(index, signed=True)}, {scale}")
        address = code.emit(f"add i64 {address}, {distance}")
    code.define(instruction, [ShadowedScalar("i64", _moved(code, address, offset))])


def _moved(code: FunctionWriter, address: str, offset: int) -> str:
    if address.isdigit():
        return str((int(address) + offset) % (1 << 64))
    return code.emit(f"add i64 {address}, {offset % (1 << 64)}") if offset else address


def _constant_at(code: FunctionWriter, address: str, size: int) -> int | None:
    """Modes and traits are mostly fields of constant globals. Known now, they need no place in the log."""
    if not address.isdigit():
        return None
    if symbol := code.unit.constants.undefined_at(int(address)):
        raise UnsupportedCode(f"the variable {readable(symbol)}, which is defined nowhere,")
    return code.unit.constants.loaded(int(address), size)


def _built_in_outside_threads(code: FunctionWriter, address: str, bits: int) -> str:
    """To the scalar unit, the cores are the blocks along the first axis. Empty if the address is of no built-in."""
    kind, number, offset = split_pointer(int(address)) if address.isdigit() else (0, 0, 0)
    if kind != PointerKind.THREAD or number >= len(BUILT_INS) or code.runs_in_threads:
        return ""
    name = BUILT_INS[number]
    if name not in ("blockIdx", "gridDim") or bits != 32:
        raise UnsupportedCode(f"{name} outside a SIMT function")
    if offset:
        return str(int(name == "gridDim"))
    return code.resized(code.support("block_index" if name == "blockIdx" else "block_count", code.site()), 64, bits)


def _words_of(bits: int) -> list[tuple[int, int]]:
    """The offset and the size of each access that a scalar takes."""
    size = (bits + 7) // 8
    return [(start, min(size - start, 8)) for start in range(0, size, 8)]


def _load(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    pointer, results = instruction.operands[0], []
    place = _unset_place(code, pointer)
    for offset, of in instruction.type.scalars:
        if place:
            mark = "" if of.kind == "pointer" else str(_unset_mark(code, place[0], place[1] + offset) * _EVERY_BYTE)
            results.append(constant(of, 0)._replace(shadow=mark))
            continue
        address = _moved(code, code.scalar(pointer).text, offset)
        if built_in := _built_in_outside_threads(code, address, of.bits):
            results.append(ShadowedScalar("i32", built_in))
            continue
        if (known := _constant_at(code, address, (of.bits + 7) // 8)) is not None:
            results.append(constant(of, known % (1 << of.bits)))
            continue
        value, shadow, bits = "", "", max(of.bits, 64)
        for start, size in _words_of(of.bits):
            word = code.support("load", code.site(), _moved(code, address, start), size)
            word = code.resized(word, 64, bits)
            value = code.emit(f"or i{bits} {value}, {code.emit(f'shl i{bits} {word}, {8 * start}')}") if start else word
            if not start and of.kind != "pointer":
                shadow = code.emit("load i64, ptr %shadow")
        results.append(ShadowedScalar(scalar_type(of), code.from_bits(value, scalar_type(of), bits), shadow))
    if id(instruction) in code.marks_outside:
        results = [_with_mark_of_index(code, results[0])]
    code.define(instruction, results)


def _with_mark_of_index(code: FunctionWriter, loaded: ShadowedScalar) -> ShadowedScalar:
    """Takes the mark that the check before a load has left, if its index was outside the array."""
    mark = code.emit("load i64, ptr %outside")
    code.lines.append("store i64 0, ptr %outside")
    is_inside = code.emit(f"icmp eq i64 {mark}, 0")
    return loaded._replace(shadow=code.emit(f"select i1 {is_inside}, i64 {loaded.shadow or 0}, i64 {mark}"))


def _store(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    value, pointer = instruction.operands
    for (offset, of), scalar in zip(value.type.scalars, code.scalars(value), strict=True):
        whole = code.as_bits(scalar, bits := max(of.bits, 64))
        for start, size in _words_of(of.bits):
            word = code.resized(code.emit(f"lshr i{bits} {whole}, {8 * start}") if start else whole, bits, 64)
            address = _moved(code, code.scalar(pointer).text, offset + start)
            code.support("store", code.site(), address, size, word, scalar.shadow, result="void")


def copy(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    """`memcpy` and `memmove`."""
    _, target, source, length, *_ = instruction.operands
    to, size = code.scalar(target), code.scalar(length)
    code.steer(size)
    if place := _unset_place(code, source):
        code.support("fill", code.site(), to.text, size.text, 0, _unset_mark(code, place[0], None), result="void")
    else:
        code.support("copy", code.site(), to.text, code.scalar(source).text, code.as_bits(size), result="void")
    code.define(instruction, [to])


def fill(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    """`memset`."""
    to, byte, size = map(code.scalar, instruction.operands[1:4])
    code.steer(byte, size)
    value = code.resized(code.as_bits(byte, 8), 8, 64)
    code.support("fill", code.site(), to.text, code.as_bits(size), value, 0, result="void")
    code.define(instruction, [to])


HANDLERS: dict[str, Callable[[FunctionWriter, LlvmInstruction], None]] = {
    "getelementptr": _address,
    "load": _load,
    "store": _store,
    "fence": lambda code, instruction: None,
}
