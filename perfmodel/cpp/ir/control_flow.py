"""The order of a function's blocks, and its loops."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand


class NaturalLoop(NamedTuple):
    blocks: set[str]
    closing: LlvmInstruction
    """A branch back to the loop's first block."""


class ControlFlow:
    def __init__(self, function: LlvmFunction) -> None:
        self.successors = {label: block[-1].labels for label, block in function.blocks.items()}
        self.order: list[str] = []
        """The blocks that can be reached. Each comes after those that always run before it."""
        back_edges = self._search(next(iter(function.blocks)))
        self.predecessors: dict[str, list[str]] = {label: [] for label in self.order}
        for label in self.order:
            for successor in self.successors[label]:
                self.predecessors[successor].append(label)
        self.loops: dict[str, NaturalLoop] = {}
        """By their first block."""
        for latch, header in back_edges:
            blocks = self.loops.setdefault(header, NaturalLoop({header}, function.blocks[latch][-1])).blocks
            pending = [latch]
            while pending:
                if (label := pending.pop()) not in blocks:
                    blocks.add(label)
                    pending += self.predecessors[label]

    @cached_property
    def loops_around(self) -> dict[str, list[str]]:
        """For each block, the first blocks of its loops, from the outermost."""
        around: dict[str, list[str]] = {label: [] for label in self.order}
        for header in filter(self.loops.__contains__, self.order):
            for label in self.loops[header].blocks:
                around[label].append(header)
        return around

    def _search(self, entry: str) -> list[tuple[str, str]]:
        back_edges, is_open = [], {entry: True}
        path = [(entry, reversed(self.successors[entry]))]
        while path:
            label, remaining = path[-1]
            successor = next(remaining, None)
            if successor is None:
                is_open[label] = False
                self.order.append(path.pop()[0])
            elif successor not in is_open:
                is_open[successor] = True
                path.append((successor, reversed(self.successors[successor])))
            elif is_open[successor]:
                back_edges.append((label, successor))
        self.order.reverse()
        return back_edges

    def exits(self, loop: NaturalLoop) -> list[tuple[str, str]]:
        """The edges that leave a loop."""
        inside = (label for label in self.order if label in loop.blocks)
        return [(label, to) for label in inside for to in self.successors[label] if to not in loop.blocks]


def names_in(operand: LlvmOperand) -> Iterator[str]:
    """The values, globals and functions that an operand mentions."""
    value = operand.value
    if type(value) is str:
        yield value
    elif isinstance(value, list | LlvmInstruction):
        for part in value if isinstance(value, list) else value.operands:
            yield from names_in(part)


def callee_of(instruction: LlvmInstruction) -> str:
    """Empty unless the instruction calls a function by its name."""
    callee = instruction.operands[0].value if instruction.opcode == "call" else ""
    return callee if type(callee) is str and callee.startswith("@") else ""
