"""Which values of a function are constant, which repeat earlier ones, and which a loop does not change."""

from __future__ import annotations

import re
from collections.abc import Hashable

from perfmodel.cpp.ir.control_flow import ControlFlow, callee_of, names_in
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.simt.weights import LIBRARY, library_function

_PURE_CALL = re.compile(r"@(llvm\.(?!mem|\w*trap)|__pm_(keep|block_)|__ubsan)")
_POINTER_STEPS = ("getelementptr", "bitcast", "addrspacecast")
_SIBLINGS = {"urem": "udiv", "srem": "sdiv", "cosf": "sinf"}
"""Each pair is worked out together."""


def has_effect(instruction: LlvmInstruction) -> bool:
    if instruction.opcode == "call":
        return not _PURE_CALL.match(callee_of(instruction)) and library_function(instruction) not in LIBRARY
    return instruction.opcode == "store" or instruction.is_volatile


class ValueNumbers:
    def __init__(self, function: LlvmFunction, flow: ControlFlow, constants: set[str]) -> None:
        """`constants` are the counters of the loops that are unrolled."""
        self._function, self._flow, self.constants = function, flow, constants
        self.definitions = {each.result: each for label in flow.order for each in function.blocks[label] if each.result}
        self._stored = {header: self._stored_in(loop.blocks) for header, loop in flow.loops.items()}
        self._stored_anywhere = self._stored_in(set(flow.order))
        self.places: dict[str, str] = {}
        """The block in which the compiler works each value out."""
        self._dominators: dict[str, int] = {}
        self._first_names: dict[str, str] = {}
        self._earlier: dict[Hashable, list[str]] = {}
        self._siblings: set[str] = set()
        for number, label in enumerate(flow.order):
            common = -1 if number else 0
            for predecessor in flow.predecessors[label]:
                common &= self._dominators.get(predecessor, -1)
            self._dominators[label] = common | 1 << number
            for instruction in function.blocks[label]:
                if instruction.result:
                    self._number(instruction, label)

    def first_name(self, name: str) -> str:
        return self._first_names.get(name, name)

    def dominates(self, first: str, second: str) -> bool:
        return self._dominators[first] & ~self._dominators[second] == 0

    def is_constant(self, operand: LlvmOperand) -> bool:
        return all(name[0] == "@" or name in self.constants for name in names_in(operand))

    def has_sibling(self, instruction: LlvmInstruction) -> bool:
        """Whether an earlier instruction does most of its work, as a quotient does for the remainder."""
        return instruction.result in self._siblings

    def is_private(self, pointer: LlvmOperand) -> bool:
        """Whether it points to a variable of the thread's, which the compiler keeps in registers."""
        root = self.definitions.get(self._root(pointer))
        return root is not None and root.opcode == "alloca"

    def reads_memory(self, instruction: LlvmInstruction) -> bool:
        if instruction.opcode != "load":
            return False
        (pointer,) = instruction.operands
        is_built_in = self._root(pointer).startswith("@") and not pointer.type.address_space
        return not (is_built_in and self.is_constant(pointer) or self.is_private(pointer))

    def _root(self, pointer: LlvmOperand) -> str:
        name = next(names_in(pointer), "")
        while (source := self.definitions.get(name)) and source.opcode in _POINTER_STEPS:
            name = next(names_in(source.operands[0]), "")
        return name

    def _stored_in(self, labels: set[str]) -> set[str]:
        effects = (each for label in labels for each in self._function.blocks[label] if has_effect(each))
        return {self._root(operand) for each in effects for operand in each.operands if operand.type.kind == "pointer"}

    def _number(self, instruction: LlvmInstruction, label: str) -> None:
        name, opcode = instruction.result, instruction.opcode
        self.places[name] = label
        if opcode in ("phi", "alloca") or has_effect(instruction):
            return
        root = self._root(instruction.operands[0]) if opcode == "load" else None
        has_input = root is not None or opcode == "call" and len(instruction.operands) == 1
        if not has_input and all(map(self.is_constant, instruction.operands)):
            self.constants.add(name)
            return
        self.places[name] = place = self._outside_loops(instruction, label, root)
        if root in self._stored_anywhere:
            return
        operation = library_function(instruction) if opcode == "call" else opcode
        operands = [
            self.first_name(each.value) if type(each.value) is str else repr(each.value)
            for each in instruction.operands
        ]
        key = (
            _SIBLINGS.get(operation, operation),
            instruction.type,
            str(instruction.detail),
            *operands[opcode == "call" :],
        )
        for earlier in (earlier_names := self._earlier.setdefault(key, [])):
            if self.dominates(self.places[earlier], place):
                other = self.definitions[earlier]
                if (other.opcode, callee_of(other)) == (opcode, callee_of(instruction)):
                    self._first_names[name] = earlier
                    return
                self._siblings.add(name)
        earlier_names.append(name)

    def _outside_loops(self, instruction: LlvmInstruction, label: str, loaded: str | None) -> str:
        """The block before the outermost loop that changes none of its inputs."""
        inputs = (self.first_name(name) for operand in instruction.operands for name in names_in(operand))
        sources = [self.places[name] for name in inputs if name in self.places]
        for header in self._flow.loops_around[label]:
            blocks = self._flow.loops[header].blocks
            if loaded not in self._stored[header] and blocks.isdisjoint(sources):
                before = (each for each in self._flow.predecessors[header] if each not in blocks)
                return next((each for each in before if each in self._dominators), label)
        return label
