"""How many of the device's instructions each of LLVM's is taken to be. All of this is assumed."""

from __future__ import annotations

import re

from perfmodel.cpp.ir.control_flow import callee_of
from perfmodel.cpp.ir.parser import LlvmInstruction

_FREE = {"phi", "alloca", "bitcast", "addrspacecast", "ptrtoint", "inttoptr", "trunc", "zext", "sext", "freeze", "ret"}
_FREE |= {"extractvalue", "insertvalue", "extractelement", "insertelement", "shufflevector", "unreachable"}
_DIVISIONS = {"udiv", "sdiv", "urem", "srem"}
_DIVISION, _DIVISION_BY_A_CONSTANT, _FLOAT_DIVISION, _LIBRARY_FUNCTION = 24, 3, 4, 16
_NO_INSTRUCTION = re.compile(r"@(__pm_(keep|word|text|pointer|build|begin_atomic)|llvm\.(lifetime|dbg|assume|expect))")
_ONE_INSTRUCTION = re.compile(r"@(__pm_|clock$|llvm\.(?!pow|sin|cos|tan|a[sct])|(sqrt|exp|log|fabs|fmax|fmin|fma)f?$)")


def weight_of(instruction: LlvmInstruction, *, calls_own_function: bool) -> int:
    """The device's compiler inlines the kernel's own functions, and its registers have 32 bits."""
    opcode, operands = instruction.opcode, instruction.operands
    words = 2 if instruction.type.kind == "int" and instruction.type.bits > 32 else 1
    if opcode in _FREE or calls_own_function or (opcode == "br" and not operands):
        return 0
    if opcode == "getelementptr":
        return sum(type(index.value) is str for index in operands[1:])
    if opcode in _DIVISIONS:
        return words * words * (_DIVISION if type(operands[1].value) is str else _DIVISION_BY_A_CONSTANT)
    if opcode in ("fdiv", "frem"):
        return _FLOAT_DIVISION if opcode == "fdiv" else _LIBRARY_FUNCTION
    if opcode == "call":
        callee = callee_of(instruction)
        return 0 if _NO_INSTRUCTION.match(callee) else 1 if _ONE_INSTRUCTION.match(callee) else _LIBRARY_FUNCTION
    return 1 if opcode in ("load", "store") else words
