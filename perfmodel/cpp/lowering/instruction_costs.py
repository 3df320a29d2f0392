"""What one instruction of the IR becomes on the scalar unit, which has 64-bit registers and a slow divider."""

from __future__ import annotations

import re
from typing import NamedTuple

from perfmodel.cpp.ir.control_flow import callee_of
from perfmodel.cpp.ir.parser import LlvmInstruction

_SIMPLE = {"add", "sub", "shl", "lshr", "ashr", "and", "or", "xor", "icmp", "select", "fneg"}
_FLOAT = {"fadd", "fsub", "fmul", "fcmp", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
INTEGER_DIVISIONS = {"udiv": "udiv", "urem": "udiv", "sdiv": "sdiv", "srem": "sdiv"}
"""Each with the division that it needs."""
_BLOCK_MOVES = re.compile(r"@(llvm\.)?mem(cpy|move|set)")
_SIMPLE_CALLS = re.compile(
    r"@llvm\.(f?abs|[su](max|min|add|sub|mul)|ct(lz|tz|pop)|bswap|bitreverse|fsh[lr]|copysign)\."
)
_SLOW_CALLS = re.compile(r"@(llvm\.)?(sqrt|exp|log|pow|sin|cos|tan|erf|fmod|cbrt)")
_LONGEST_STRUCT_IN_REGISTERS = 128


class InstructionCost(NamedTuple):
    """In the order of `ScalarCount`."""

    instructions: int = 0
    branches: int = 0
    divisions: int = 0
    float_operations: int = 0
    float_divisions: int = 0


FREE, ONE_INSTRUCTION, BRANCH = InstructionCost(), InstructionCost(1), InstructionCost(branches=1)
REMAINDER_OF_KNOWN_QUOTIENT = INDEXED_ACCESS = _WIDE_PRODUCT = InstructionCost(2)
_DIVISION_BY_CONSTANT = InstructionCost(3)
_FLOAT_OPERATION, _FLOAT_DIVISION = InstructionCost(float_operations=1), InstructionCost(float_divisions=1)


def cost_of(instruction: LlvmInstruction, is_constant: list[bool]) -> InstructionCost:
    """For anything but a load, a store or a branch. `is_constant` says which operands the compiler knows."""
    opcode = instruction.opcode
    if opcode in _SIMPLE:
        return ONE_INSTRUCTION
    if opcode == "getelementptr":
        return InstructionCost(is_constant[1:].count(False))
    if opcode == "mul":
        return ONE_INSTRUCTION if instruction.type.bits <= 32 or any(is_constant) else _WIDE_PRODUCT
    if opcode in INTEGER_DIVISIONS:
        return _integer_division(instruction) if is_constant[1] else _division(instruction)
    if opcode in ("fdiv", "frem"):
        return _FLOAT_DIVISION
    if opcode in _FLOAT:
        return _FLOAT_OPERATION
    return _call(instruction) if opcode == "call" else FREE


def _division(instruction: LlvmInstruction) -> InstructionCost:
    """The divider works through the bits, so 64 of them count as two divisions."""
    return InstructionCost(divisions=max(instruction.type.bits // 32, 1))


def _integer_division(instruction: LlvmInstruction) -> InstructionCost:
    """A constant divisor becomes a shift, or a multiplication and shifts."""
    divisor = instruction.operands[1].value
    is_shift = instruction.opcode[0] == "u" and type(divisor) is int and divisor.bit_count() == 1
    return ONE_INSTRUCTION if is_shift else _DIVISION_BY_CONSTANT


def _call(instruction: LlvmInstruction) -> InstructionCost:
    callee = callee_of(instruction)
    if callee.startswith("@__pm_"):
        return FREE
    if _SIMPLE_CALLS.match(callee):
        return ONE_INSTRUCTION
    if _SLOW_CALLS.match(callee):
        return _FLOAT_DIVISION
    if moves_block(instruction):
        size = instruction.operands[3].value
        is_long_fill = "set" in callee and type(size) is int and size > _LONGEST_STRUCT_IN_REGISTERS
        return InstructionCost(size // 16) if is_long_fill else FREE
    return _FLOAT_OPERATION if any(each.type.kind == "float" for each in instruction.operands) else FREE


def moves_block(instruction: LlvmInstruction) -> bool:
    return instruction.opcode == "call" and bool(_BLOCK_MOVES.match(callee_of(instruction)))
