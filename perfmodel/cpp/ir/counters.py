"""Recognises a loop that counts up to a bound."""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.cpp.ir.control_flow import NaturalLoop
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand

_MIRRORED = {"ugt": "ult", "uge": "ule", "sgt": "slt", "sge": "sle"}


class LoopCounter(NamedTuple):
    phi: LlvmInstruction
    start: LlvmOperand
    step: LlvmOperand
    following: str
    """The name of its value for the next trip."""
    bound: LlvmOperand
    is_signed: bool


def counter_of(function: LlvmFunction, header: str, loop: NaturalLoop) -> LoopCounter | None:
    defined = {each.result: each for label in loop.blocks for each in function.blocks[label]}

    def definition(operand: LlvmOperand, *through: str) -> LlvmInstruction:
        found = defined.get(operand.value) if type(operand.value) is str else None
        return definition(found.operands[0], *through) if found and found.opcode in through else found or _OUTSIDE

    branch = function.blocks[header][-1]
    if branch.opcode != "br" or not branch.operands or branch.labels[1] in loop.blocks:
        return None
    test = definition(branch.operands[0])
    if test.opcode != "icmp" or _MIRRORED.get(test.detail, test.detail) not in _MIRRORED.values():
        return None
    counted, bound = test.operands[:: -1 if test.detail in _MIRRORED else 1]
    phi = definition(counted, "zext", "sext")
    if phi.opcode != "phi" or phi.type.kind != "int" or len(phi.operands) != 2 or phi not in function.blocks[header]:
        return None
    start, following = phi.operands[:: -1 if phi.labels[0] in loop.blocks else 1]
    addition = definition(following, "trunc")
    if addition.opcode != "add" or definition(addition.operands[0], "zext", "sext") is not phi:
        return None
    widening = definition(counted).opcode
    is_signed = widening == "sext" or (widening != "zext" and test.detail[0] == "s")
    return LoopCounter(phi, start, addition.operands[1], following.value, bound, is_signed)


def changing_values(function: LlvmFunction, header: str, blocks: list[str]) -> set[str]:
    """The values that are worked out from those which a loop carries from trip to trip. `blocks` are in order."""
    changing = {each.result for each in function.blocks[header] if each.opcode == "phi"}
    for each in (each for label in blocks for each in function.blocks[label] if each.opcode != "load"):
        if any(type(operand.value) is str and operand.value in changing for operand in each.operands):
            changing.add(each.result)
    return changing


_OUTSIDE = LlvmInstruction("outside the loop")
