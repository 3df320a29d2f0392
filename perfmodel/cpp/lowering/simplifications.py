"""What an optimising compiler saves of an instruction because of those around it."""

from __future__ import annotations

from collections.abc import Hashable

from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering import instruction_costs as costs
from perfmodel.cpp.lowering.instruction_costs import FREE, INTEGER_DIVISIONS, ONE_INSTRUCTION, InstructionCost
from perfmodel.cpp.lowering.invariance import CONSTANT, ScalarFunction

_OUR_INDEX_CHECK = "%handler.out_of_bounds"
_LONGEST_SELECTED_SIDE = 8
_SCALINGS = ("mul", "shl")


class KnownExpressions:
    """The expressions that a function has worked out so far, each with its name and its block."""

    def __init__(self, function: ScalarFunction) -> None:
        self._function = function
        self._first: dict[Hashable, tuple[str, str]] = {}
        self._equal_to: dict[str, str] = {}

    def remaining_cost(self, instruction: LlvmInstruction, label: str, cost: InstructionCost) -> InstructionCost:
        """For an instruction whose result depends only on its operands."""
        values = (each.value for each in instruction.operands)
        operands = tuple(self._equal_to.get(value, value) if type(value) is str else repr(value) for value in values)
        detail = str(instruction.detail) if type(instruction.detail) is list else instruction.detail
        if first := self._earlier((instruction.opcode, instruction.type, detail, operands), instruction, label):
            self._equal_to[instruction.result] = first
            return FREE
        if cost.divisions and self._earlier((INTEGER_DIVISIONS[instruction.opcode], operands), instruction, label):
            return costs.REMAINDER_OF_KNOWN_QUOTIENT
        return cost

    def _earlier(self, expression: Hashable, instruction: LlvmInstruction, label: str) -> str | None:
        if (found := self._first.get(expression)) and self._function.always_follows(label, found[1]):
            return found[0]
        self._first[expression] = instruction.result, label
        return None


def is_our_check(branch: LlvmInstruction) -> bool:
    return bool(branch.operands) and any(label.startswith(_OUR_INDEX_CHECK) for label in branch.labels)


def cost_in(function: ScalarFunction, label: str, instruction: LlvmInstruction, operands: list[int]) -> InstructionCost:
    if instruction.opcode in ("br", "switch"):
        if not (operands and operands[0]):
            return FREE
        return FREE if _only_selects(function, label) else costs.BRANCH
    if _scales_by_constant(instruction) and _scales_by_constant(function.definition(instruction.operands[0])):
        return FREE
    if instruction.opcode == "phi":
        return FREE if label in function.flow.loops else ONE_INSTRUCTION
    if instruction.opcode not in ("load", "store"):
        return costs.cost_of(instruction, [level == CONSTANT for level in operands])
    pointer = instruction.operands[-1]
    if pointer.type.address_space:
        return FREE  # An access to UB is a command, which has its own cost.
    indices = (index.value for step in function.steps_to(pointer)[0] for index in step.operands[1:])
    return costs.INDEXED_ACCESS if instruction.is_volatile or any(type(each) is str for each in indices) else FREE


def _only_selects(function: ScalarFunction, label: str) -> bool:
    """Whether a block's branch only chooses between values. The phi where its sides meet then stands for it."""
    flow = function.flow
    sides = flow.successors[label]
    ends = {flow.successors[side][0] if _only_computes(function, side) else side for side in sides}
    return len(ends) == 1 and not ends & flow.loops.keys()


def _only_computes(function: ScalarFunction, label: str) -> bool:
    flow, block = function.flow, function.blocks[label]
    is_side = len(flow.predecessors[label]) == len(flow.successors[label]) == 1
    return (
        is_side and len(block) <= _LONGEST_SELECTED_SIDE and all(each.opcode not in ("store", "call") for each in block)
    )


def _scales_by_constant(instruction: LlvmInstruction | None) -> bool:
    return instruction is not None and instruction.opcode in _SCALINGS and type(instruction.operands[1].value) is int
