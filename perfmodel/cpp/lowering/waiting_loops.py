"""Recognises a loop that waits: it reads the same places again until a value lets it end."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from perfmodel.cpp.ir.control_flow import ControlFlow, callee_of, names_in
from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.lowering.sites import is_own
from perfmodel.engine.record.waiting_loops import WaitingLoop

_COMPILERS_OWN = ("@llvm.", "@__ubsan")


def waiting_loops(function: LlvmFunction, flow: ControlFlow, info: DebugInfo) -> dict[str, WaitingLoop]:
    """By the user's lines whose loads or calls decide when they end."""
    defined = {each.result: each for label in flow.order for each in function.blocks[label]} if flow.loops else {}
    found: dict[str, WaitingLoop] = {}
    for header in flow.loops:
        for read, loop in _LoopValues(function, flow, header, defined).deciding_reads(info):
            frames = info.frames(read.location) if read.location else ()
            found |= {str(frame): loop for frame in [frame for frame in frames if not is_own(frame)][:1]}
    return found


def _may_flush(call: LlvmInstruction, info: DebugInfo) -> bool:
    """A call of the user's own function may. Calls in the headers go by the names of the functions that hold them."""
    names = [frame.function for frame in (info.frames(call.location) if call.location else ()) if is_own(frame)]
    return not names or any("DataCacheClean" in name or "dcci" in name for name in names)


def _is_call(instruction: LlvmInstruction) -> bool:
    return instruction.opcode == "call" and not callee_of(instruction).startswith(_COMPILERS_OWN)


class _LoopValues:
    def __init__(self, function: LlvmFunction, flow: ControlFlow, header: str, defined: dict[str, LlvmInstruction]):
        self._function, self._flow, self._header, self._defined = function, flow, header, defined
        self._blocks = flow.loops[header].blocks
        self._body = [each for label in flow.order if label in self._blocks for each in function.blocks[label]]
        self._inside = {each.result for each in self._body}
        self._stored: dict[Hashable, list[str]] = {}
        """What the loop stores to each place, since the members of a class stay in memory."""

    def deciding_reads(self, info: DebugInfo) -> Iterator[tuple[LlvmInstruction, WaitingLoop]]:
        carried = [each.result for each in self._function.blocks[self._header] if each.opcode == "phi"]
        moving = self._moving(carried)
        if self._walks_on(moving):  # Nearly every loop is ruled out here.
            return
        for store in (each for each in self._body if each.opcode == "store"):
            self._stored.setdefault(self._place(store.operands[1]), []).extend(names_in(store.operands[0]))
        carried += [e.result for e in self._body if e.opcode == "load" and self._place(e.operands[0]) in self._stored]
        if self._walks_on(moving := self._moving(carried)):
            return
        found = WaitingLoop(
            is_bounded=bool(moving), may_flush=any(_may_flush(call, info) for call in filter(_is_call, self._body))
        )
        tests = [test for test in self._exit_tests() if test not in moving]
        for name in self._sources(tests, with_tests=True) | set(tests):
            if (read := self._defined.get(name)) and (read.opcode == "load" or _is_call(read)):
                yield read, found

    def _place(self, pointer: LlvmOperand) -> Hashable:
        found = self._defined.get(pointer.value) if type(pointer.value) is str else None
        if found and found.opcode == "getelementptr":
            return tuple(map(self._place, found.operands))
        return repr(pointer.value)

    def _inputs(self, instruction: LlvmInstruction) -> list[str]:
        names = [name for operand in instruction.operands for name in names_in(operand)]
        if instruction.opcode == "load" and self._stored:
            names += self._stored.get(self._place(instruction.operands[0]), ())
        return names

    def _sources(self, names: Iterable[str], *, with_tests: bool = False) -> set[str]:
        """The values in the loop that some others are worked out from, and those outside it that a phi takes."""
        found, pending = set[str](), [name for name in names if name in self._inside]
        while pending:
            instruction = self._defined[pending.pop()]
            inputs = self._inputs(instruction) + (self._choosers(instruction) if with_tests else [])
            inputs = [
                name for name in inputs if name not in found and (name in self._inside or instruction.opcode == "phi")
            ]
            found.update(inputs)
            pending += (name for name in inputs if name in self._inside)
        return found

    def _choosers(self, instruction: LlvmInstruction) -> list[str]:
        """For a phi, the conditions of the nearest branches that decide which of its values it takes."""
        names = []
        for label in instruction.labels if instruction.opcode == "phi" else ():
            while not self._function.blocks[label][-1].operands and len(self._flow.predecessors.get(label, ())) == 1:
                label = self._flow.predecessors[label][0]
            names += self._inputs(self._function.blocks[label][-1]) if label in self._blocks else []
        return names

    def _moving(self, carried: list[str]) -> set[str]:
        """The loop's counters, and the values that follow from them."""
        sources = {name: self._sources([name]) for name in carried}
        counters = {name for name in carried if name in sources[name]}
        moving = {name for name in carried if not counters.isdisjoint(sources[name])}
        for each in self._body if moving else ():
            if each.result and not moving.isdisjoint(self._inputs(each)):
                moving.add(each.result)
        return moving

    def _walks_on(self, moving: set[str]) -> bool:
        """Whether each trip has other addresses or arguments."""
        uses = (each for each in self._body if each.opcode == "getelementptr" or _is_call(each))
        return bool(moving) and any(not moving.isdisjoint(self._inputs(each)) for each in uses)

    def _exit_tests(self) -> set[str]:
        """The conditions that lead out of the loop, with the two sides of each `&&` and `||` apart."""
        blocks, exits = self._function.blocks, self._flow.exits(self._flow.loops[self._header])
        pending = [
            n for at, to in exits if blocks[to][-1].opcode != "unreachable" for n in self._inputs(blocks[at][-1])
        ]
        tests = set()
        while pending:
            if (name := pending.pop()) in self._inside and name not in tests:
                tests.add(name)
                if (test := self._defined[name]).opcode == "phi":
                    pending += self._inputs(test) + self._choosers(test)
        return tests
