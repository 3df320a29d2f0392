"""How often each value of the scalar code changes, and so how often an optimising compiler would work it out.

A value's **level** is `CONSTANT`, `ONCE` in a launch, `EACH_CALL` of its function, or `EACH_CALL` plus the depth of the
innermost loop whose trips change it. The device's compiler inlines the whole kernel and keeps its members in registers,
so a member counts as set once unless some loop stores to it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

from perfmodel.cpp.ir.control_flow import ControlFlow
from perfmodel.cpp.ir.module import LlvmFunction, Module
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.ir.types import VOID, Type
from perfmodel.cpp.lowering.instruction_costs import moves_block
from perfmodel.cpp.lowering.scope_regions import ScopeRegions

CONSTANT, ONCE, EACH_CALL = range(3)


class ScalarFunction:
    """The part of a function that lies outside its vector scopes."""

    def __init__(self, function: LlvmFunction) -> None:
        self.parameters, self.flow = function.parameters, ControlFlow(function)
        regions = ScopeRegions(function, self.flow).edges.values()
        self.has_scopes = bool(regions)
        hidden = {id(each) for region in regions for each in region.instructions[1:]}
        self.blocks = {
            label: [each for each in function.blocks[label] if id(each) not in hidden] for label in self.flow.order
        }
        self.defined = {each.result: each for block in self.blocks.values() for each in block if each.result}
        self.loops_around = self.flow.loops_around
        self._positions = {label: position for position, label in enumerate(self.blocks)}
        self._dominators: dict[str, str] = {}
        for label in self.flow.order[1:]:
            earlier = (each for each in self.flow.predecessors[label] if self._positions[each] < self._positions[label])
            self._dominators[label] = reduce(self._nearest_common, earlier)

    def instructions(self) -> Iterator[tuple[str, LlvmInstruction]]:
        return ((label, each) for label, block in self.blocks.items() for each in block)

    def definition(self, operand: LlvmOperand) -> LlvmInstruction | None:
        value = operand.value
        return self.defined.get(value) if type(value) is str else value if type(value) is LlvmInstruction else None

    def steps_to(self, pointer: LlvmOperand) -> tuple[list[LlvmInstruction], object]:
        """The steps that lead to a pointer, from the last, and the value that they start from."""
        steps = []
        while (step := self.definition(pointer)) and step.opcode == "getelementptr":
            steps.append(step)
            pointer = step.operands[0]
        return steps, pointer.value

    def members_at(self, pointer: LlvmOperand, accessed: Type) -> list[Hashable]:
        """The members that hold a place, from the innermost. Each stands for itself in all objects of its class.

        A global goes by its name, and any other place by its type.
        """
        steps, start = self.steps_to(pointer)
        in_structs = (step for step in steps if step.detail.kind == "struct" and len(step.operands) > 2)
        members: list[Hashable] = [(step.detail, step.operands[2].value) for step in in_structs]
        return members or [start if type(start) is str and start[0] == "@" else accessed]

    def stores(self) -> Iterator[tuple[str, Hashable]]:
        """The block and the innermost member of each."""
        for label, each in self.instructions():
            if each.opcode == "store" or moves_block(each):
                accessed = each.operands[0].type if each.opcode == "store" else VOID
                yield label, self.members_at(each.operands[1], accessed)[0]

    def own_member_at(self, pointer: LlvmOperand) -> Hashable | None:
        """None unless it is directly a member of the object that the function is a method of."""
        steps, start = self.steps_to(pointer)
        return self.members_at(pointer, VOID)[0] if start == "%this" and len(steps) == 1 else None

    def always_follows(self, label: str, earlier: str) -> bool:
        """Whether every path to a block leads through the other."""
        while self._positions[label] > self._positions[earlier]:
            label = self._dominators[label]
        return label == earlier

    def _nearest_common(self, first: str, second: str) -> str:
        while not self.always_follows(second, first):
            first = self._dominators[first]
        return first


@dataclass
class MemberLevels:
    """The members that are not simply set once."""

    changing: set[Hashable] = field(default_factory=set)
    """A loop may store to them."""
    constant: set[Hashable] = field(default_factory=set)
    """Their only store is of a constant, in a constructor."""


class Levels:
    """The levels of one function's values. Its instructions must be visited in the order of `ScalarFunction.blocks`."""

    def __init__(
        self, function: ScalarFunction, module: Module, members: MemberLevels, arguments: Sequence[int], base: int
    ) -> None:
        """`base` is how often the function is called."""
        self._function, self._module, self._members, self._base = function, module, members, base
        self.known = {each.value: level for each, level in zip(function.parameters, arguments, strict=False)}
        self._variables: dict[object, int] = {}
        """For each variable that is copied to as a whole: how often that happens."""
        for label, each in function.instructions():
            start = function.steps_to(each.operands[1])[1] if moves_block(each) else None
            if type(start) is str and start in function.defined and function.defined[start].opcode == "alloca":
                self._variables[start] = max(self._variables.get(start, ONCE), self.of_block(label))

    def of_block(self, label: str) -> int:
        depth = len(self._function.loops_around[label])
        return EACH_CALL + depth if depth else self._base

    def of_operands(self, instruction: LlvmInstruction, label: str) -> list[int]:
        """A value from a loop that has ended, or from a vector scope, is as new as the block that uses it."""
        most, known = self.of_block(label), self.known
        values = (operand.value for operand in instruction.operands)
        return [min(known.get(v, most), most) if type(v) is str and v[0] == "%" else CONSTANT for v in values]

    def of_result(self, instruction: LlvmInstruction, label: str, operands: list[int]) -> int:
        """For anything but a call."""
        opcode, most = instruction.opcode, self.of_block(label)
        if opcode == "load":
            return self._of_load(instruction, operands[0], most)
        if opcode == "alloca":
            return ONCE
        if opcode == "phi":
            return most if label in self._function.flow.loops else max(*operands, self._of_choice(label))
        return max(operands, default=most) if instruction.result else most

    def _of_load(self, load: LlvmInstruction, of_pointer: int, most: int) -> int:
        pointer = load.operands[0]
        if load.is_volatile or pointer.type.address_space:
            return most
        start = self._function.steps_to(pointer)[1]
        if type(start) is str and start[0] == "@" and not self._module.is_writable(start):
            return of_pointer
        if self._function.own_member_at(pointer) in self._members.constant:
            return CONSTANT
        if not self._members.changing.isdisjoint(self._function.members_at(pointer, load.type)):
            return most
        return max(of_pointer, min(self._variables.get(start, ONCE) if type(start) is str else ONCE, most))

    def _of_choice(self, label: str) -> int:
        """The level of the nearest branches that decide from where a block is reached."""
        function, level = self._function, CONSTANT
        for origin in function.flow.predecessors[label]:
            while len(function.flow.successors[origin]) == 1 and len(function.flow.predecessors[origin]) == 1:
                origin = function.flow.predecessors[origin][0]
            for branch in function.blocks[origin][-1:]:
                level = max([level, *self.of_operands(branch, label)])
        return level
