"""The part of a function that each vector scope covers, and the values that cross its edges."""

from __future__ import annotations

from dataclasses import dataclass, field

from perfmodel.cpp.ir.control_flow import ControlFlow, callee_of
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand

ENTERS = ("@__pm_enter_scope", "@__pm_enter_function")
LEAVES = ("@__pm_leave_scope", "@__pm_leave_function")


@dataclass(eq=False)
class ScopeRegion:
    number: int
    inputs: dict[str, LlvmOperand] = field(default_factory=dict)
    outputs: dict[str, LlvmOperand] = field(default_factory=dict)
    allocations: list[LlvmInstruction] = field(default_factory=list)
    """Variables that only this scope uses. They are made inside it, so they are neither inputs nor outputs."""
    ends: int = 0
    instructions: list[LlvmInstruction] = field(default_factory=list)
    operands: dict[str, int] = field(default_factory=dict)
    """For the bits of an input that is only handed to calls: its number among such inputs, from 1."""


class ScopeRegions:
    """A scope inside another is simply a part of it."""

    def __init__(self, function: LlvmFunction, flow: ControlFlow) -> None:
        self.edges: dict[int, ScopeRegion] = {}
        """By the `id` of the calls that start and end one."""
        self.at_start: dict[str, ScopeRegion | None] = {}
        self.at_end: dict[str, ScopeRegion | None] = {}
        self.moved: set[str] = set()
        """The allocations that belong to a scope."""
        places = self._walk(function, flow)
        if self.edges:
            self._find_crossings(places)

    def _walk(self, function: LlvmFunction, flow: ControlFlow) -> list[tuple[LlvmInstruction, ScopeRegion | None]]:
        places: list[tuple[LlvmInstruction, ScopeRegion | None]] = []
        states: dict[str, tuple[ScopeRegion | None, int]] = {}
        for label in flow.order:
            region, depth = states.get(label, (None, 0))
            self.at_start[label] = region
            for instruction in function.blocks[label]:
                callee = callee_of(instruction)
                depth += (callee in ENTERS) - (callee in LEAVES)
                if region is None and depth > 0:
                    region = self.edges[id(instruction)] = ScopeRegion(len(self.edges))
                elif region is not None and depth == 0:
                    region.ends += 1
                    self.edges[id(instruction)], region = region, None
                places.append((instruction, region))
                if region:
                    region.instructions.append(instruction)
            self.at_end[label] = region
            for successor in flow.successors[label]:
                states.setdefault(successor, (region, depth))
        return places

    def _find_crossings(self, places: list[tuple[LlvmInstruction, ScopeRegion | None]]) -> None:
        definitions = {instruction.result: (instruction, region) for instruction, region in places}
        uses: dict[str, dict[ScopeRegion | None, LlvmOperand]] = {}
        for instruction, region in places:
            if not callee_of(instruction).startswith("@llvm.lifetime"):
                for operand in instruction.operands:
                    if type(operand.value) is str and operand.value[0] == "%":
                        uses.setdefault(operand.value, {})[region] = operand
        for name, users in uses.items():
            instruction, home = definitions.get(name, (LlvmInstruction("parameter"), None))
            only = next(iter(users)) if len(users) == 1 else None
            if instruction.opcode == "alloca" and not instruction.operands:
                home = None
                if only:
                    only.allocations.append(instruction)
                    self.moved.add(name)
                    continue
            for region, operand in users.items():
                if region is not home and region:
                    region.inputs[name] = operand
                if region is not home and home:
                    home.outputs[name] = operand
