"""Where in the program a thread is, so that the lanes of a warp that have parted can come together again.

A position is a list of numbers, and lanes are at the same warp operation if theirs are equal. For each function in the
chain of calls it has each enclosing loop and its trip, and then the instruction. The lowest position goes first.
"""

from __future__ import annotations

from collections.abc import Callable

from perfmodel.cpp.ir.control_flow import ControlFlow
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.writer import FunctionWriter

_BITS_WITHIN_A_BLOCK = 20


class Positions:
    def __init__(self, code: FunctionWriter, flow: ControlFlow, needs_one: Callable[[LlvmInstruction], bool]) -> None:
        self._code, self._flow = code, flow
        self._ranks = {label: rank << _BITS_WITHIN_A_BLOCK for rank, label in enumerate(flow.order)}
        self._numbers = {
            id(instruction): self._ranks[label] + index + 1
            for label in flow.order
            for index, instruction in enumerate(code.function.blocks[label])
            if needs_one(instruction)
        }
        holders = {flow.order[number >> _BITS_WITHIN_A_BLOCK] for number in self._numbers.values()}
        headers = (label for label in flow.order if label in flow.loops and flow.loops[label].blocks & holders)
        self._trips = {header: f"%trips{number}" for number, header in enumerate(headers)}
        """The variable that counts the trips of each loop, outermost first."""

    def prologue(self) -> list[str]:
        depth = ["%depth.place = getelementptr i64, ptr %thread, i64 2", "%depth = load i64, ptr %depth.place"]
        return [*(f"{variable} = alloca i64" for variable in self._trips.values()), *depth]

    def start_block(self, label: str) -> None:
        code = self._code
        for header, variable in self._trips.items():
            if label == header:
                following = code.emit(f"add i64 {code.emit(f'load i64, ptr {variable}')}, 1")
                code.lines.append(f"store i64 {following}, ptr {variable}")
            elif header in self._flow.successors[label] and label not in self._flow.loops[header].blocks:
                code.lines.append(f"store i64 0, ptr {variable}")

    def note(self, instruction: LlvmInstruction, label: str) -> None:
        """To be called before each instruction is written."""
        code, words = self._code, []
        if id(instruction) not in self._numbers:
            return
        for header, variable in self._trips.items():
            if label in self._flow.loops[header].blocks:
                words += [str(self._ranks[header]), code.emit(f"load i64, ptr {variable}")]
        words.append(str(self._numbers[id(instruction)]))
        code.support("thread_position", "%depth", code.put_words(words), len(words), result="void")
