"""Instruments a function that threads run. It differs from a scalar one in its memory, its counters and its waits."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from perfmodel.cpp.ir.control_flow import callee_of
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.functions import Instrumenter
from perfmodel.cpp.lowering.writer import ModuleWriter, ShadowedScalar, UnsupportedCode
from perfmodel.cpp.protocol import PointerKind, split_pointer
from perfmodel.cpp.simt.counting import BlockCounters
from perfmodel.cpp.simt.positions import Positions
from perfmodel.cpp.simt.protocol import BUILT_INS, NO_BLOCK, AccessKind
from perfmodel.cpp.simt.starting import RUN_THREADS

_OWN_SUPPORT = {"load", "store", "copy", "fill", "variable", "enter", "leave"}
_OF_SCALAR_UNIT = re.compile(r"(ac|reg)\.(?!\w+\.(bits|value)_of)")
_BUILT_IN_BYTES, _BYTES_BEFORE_BUILT_INS = 12, 24
_PROLOGUE = """%thread.place = getelementptr i64, ptr %core, i64 2
%thread = load ptr, ptr %thread.place
%counts = load ptr, ptr %thread
%run.place = getelementptr i64, ptr %thread, i64 1
%run = load ptr, ptr %run.place"""
"""It follows the layout of `Core` and of `Thread` in the support code."""


@dataclass
class ThreadModule:
    """What the functions that threads run have in common."""

    unit: ModuleWriter
    meeting: set[str]
    """The functions that lead to an operation of the warp."""
    weights: list[list[int]] = field(default_factory=list)
    access_sites: list[list[int]] = field(default_factory=lambda: [[NO_BLOCK, False, 0]])
    """These two are as in `ThreadCode`. No site has the number zero."""
    has_barriers: bool = False


def makes_lanes_meet(instruction: LlvmInstruction) -> bool:
    return instruction.is_volatile or callee_of(instruction) == "@__pm_warp"


class ThreadInstrumenter(Instrumenter):
    runs_in_threads = True

    def __init__(self, module: ThreadModule, function: LlvmFunction, registers: int) -> None:
        super().__init__(module.unit, function)
        self._module, reach = module, module.unit.reach
        self._positions = Positions(
            self, self._flow, lambda each: makes_lanes_meet(each) or reach.callee(each) in module.meeting
        )
        self._counters = BlockCounters(self, self._flow, registers, module.weights)
        self._first_group = len(module.access_sites) << 16
        self.lines += [_PROLOGUE, *self._positions.prologue()]
        self._current, self._label, self._access_site = LlvmInstruction("alloca"), "", 0

    def _instruction(self, instruction: LlvmInstruction, label: str) -> None:
        if label != self._label:
            self._label = label
            self._counters.count_block(label)
            self._positions.start_block(label)
        self._current, self._access_site = instruction, 0
        self._positions.note(instruction, label)
        self._counters.count_large_angle(instruction, label)
        super()._instruction(instruction, label)

    def support(self, function: str, *words: str | int, result: str = "i64") -> str:
        if function == "load" and (value := self._built_in(str(words[1]), int(words[2]))):
            return value
        if function in ("load", "store"):
            words = (*words[:2], self._whole_access(int(words[2])), *words[3:])
        elif function in ("copy", "fill"):
            words = (
                *words,
                *(self._access(self._new_site(repeats=True)) for _ in range(2 if function == "copy" else 1)),
            )
        elif function in ("call", "vector_call"):
            super().support("thread_before_call", result="void")
        return super().support(f"thread_{function}" if function in _OWN_SUPPORT else function, *words, result=result)

    def _built_in(self, address: str, size: int) -> str:
        """`threadIdx.x` and its like are read without a call."""
        region, index, offset = split_pointer(int(address)) if address.isdigit() else (0, 0, 0)
        if region != PointerKind.THREAD or index >= len(BUILT_INS) or not 0 <= offset <= _BUILT_IN_BYTES - size:
            return ""
        place = self.emit(
            f"getelementptr i8, ptr %thread, i64 {_BYTES_BEFORE_BUILT_INS + _BUILT_IN_BYTES * index + offset}"
        )
        self.lines.append("store i64 0, ptr %shadow")
        return self.resized(self.emit(f"load i{8 * size}, ptr {place}, align 4"), 8 * size, 64)

    def _new_site(self, *, repeats: bool = False) -> int:
        """A site that `repeats` may make several accesses in one trip of its loop."""
        sites, instruction = self._module.access_sites, self._current
        trips = NO_BLOCK if repeats else self._counters.trips_of(self._label)
        group = self._first_group + self._counters.load_groups.get(id(instruction), 0)
        sites.append([trips, instruction.is_volatile, group])
        return len(sites) - 1

    @staticmethod
    def _access(site: int, size: int = 0, kind: int = AccessKind.PLAIN, alignment: int = 1, width: int = 0) -> int:
        """As `Access` in the support code."""
        return size | kind << 4 | alignment << 8 | min(width, 0xFFFF) << 16 | site << 32

    def _whole_access(self, size: int) -> int:
        """A short vector is loaded or stored element by element, and the first of them stands for the instruction."""
        instruction = self._current
        kind = AccessKind.VOLATILE if instruction.is_volatile else AccessKind.PLAIN
        if self._access_site:
            return self._access(self._access_site, size, kind)
        self._access_site = self._new_site()
        width = (instruction.type if instruction.opcode == "load" else instruction.operands[0].type).size
        return self._access(self._access_site, size, kind, min(instruction.alignment, width & -width, 32), width)

    def _call(self, instruction: LlvmInstruction) -> None:
        callee = self.unit.reach.callee(instruction)
        if not callee:
            raise UnsupportedCode("a call through a pointer in a SIMT function")
        if callee == RUN_THREADS or "enter_" in callee and callee.startswith("@__pm_"):
            raise UnsupportedCode("a vector function or a SIMT function inside a SIMT function")
        if callee.startswith("@__pm_call") and self.stack and _OF_SCALAR_UNIT.match(self.stack[0]):
            self.stack, self.logged = [], []
            raise UnsupportedCode("a call that only the scalar unit can make, in a SIMT function,")
        if callee == "@clock":
            self.define(instruction, [ShadowedScalar("i64", self.support("thread_clock"))])
        elif callee.removeprefix("@__pm_") in ("barrier", "fence", "warp", "begin_atomic", "end_atomic"):
            self._primitive(callee.removeprefix("@__pm_"), instruction)
        else:
            super()._call(instruction)

    def _primitive(self, name: str, instruction: LlvmInstruction) -> None:
        arguments = [self.scalar(operand) for operand in instruction.operands[1:]]
        words: list[str | int] = [argument.text for argument in arguments]
        self._module.has_barriers |= name == "barrier"
        if name == "warp":
            self.steer(arguments[2])
            words.insert(2, arguments[1].shadow)
        elif name.endswith("atomic"):
            size = instruction.operands[2].value
            words[1] = self._access(self._new_site(), size, AccessKind.ATOMIC, size, size)
            words[3:3] = [arguments[2].shadow] if name == "end_atomic" else []
        if instruction.type.scalars:
            value = self.support(f"thread_{name}", self.site(), *words)
            self.define(instruction, [ShadowedScalar("i64", value, self.emit("load i64, ptr %shadow"))])
        else:
            self.support(f"thread_{name}", self.site(), *words, result="void")
