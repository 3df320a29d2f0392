"""Writes the code with which each lane counts the basic blocks that it runs. `support/counts.h` adds the counts up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from perfmodel.cpp.ir.control_flow import ControlFlow
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.sites import is_own, is_vendors
from perfmodel.cpp.lowering.writer import FunctionWriter
from perfmodel.cpp.simt.device_code import DeviceCode
from perfmodel.cpp.simt.protocol import NO_BLOCK, SAMPLED_TRIPS
from perfmodel.cpp.simt.registers import spilled_words
from perfmodel.cpp.simt.weights import LARGE_ANGLE
from perfmodel.model.thread_calls import WARP_LANES, InstructionKind

_COUNTERS_OF_A_BLOCK = (SAMPLED_TRIPS + 3) * WARP_LANES
"""As `BlockRuns` in the support code."""


class BlockCounters:
    def __init__(self, code: FunctionWriter, flow: ControlFlow, registers: int, table: list[list[int]]) -> None:
        """Each counted block adds a row to `table`: the block whose trips it is counted by, and its instructions."""
        self._code, self._table, function, info = code, table, code.function, code.unit.info
        estimate = DeviceCode(function, flow, code.unit.reach, info)
        self._loops_around, self._entry = flow.loops_around, flow.order[0]
        self._angle_tests, self.load_groups = estimate.large_angle_tests(), estimate.load_groups()
        weights = estimate.weights
        for label, words in spilled_words(estimate, flow, registers).items():
            weights[label][InstructionKind.SPILL] += 2 * words
        # The caller has paid for a function of our headers, by the size of the vendor's.
        if function.debug and is_own(frame := info.frame(function.debug)) and not is_vendors(frame):
            weights = weights if "start_thread" in function.name else {label: Counter() for label in flow.order}
        self._rows: dict[str, int] = {}
        for label in flow.order:
            if weights[label].total() or label in flow.loops or label == self._entry:
                outer = [self._entry, *(header for header in self._loops_around[label] if header != label)][-1]
                self._rows[label] = self._add_row(self._rows.get(outer, NO_BLOCK), weights[label])

    def trips_of(self, label: str) -> int:
        """The row of the block that starts each trip of the innermost loop around this one, or each call."""
        return self._rows[[self._entry, *self._loops_around[label]][-1]]

    def count_block(self, label: str) -> None:
        if label in self._rows:
            self._count(self._rows[label], "1")

    def count_large_angle(self, call: LlvmInstruction, label: str) -> None:
        code = self._code
        if id(call) in self._angle_tests and (angle := code.scalar(call.operands[1])).type == "float":
            tests = (
                code.emit(f"fcmp {test} {angle}, {sign}{LARGE_ANGLE}") for test, sign in (("ogt", ""), ("olt", "-"))
            )
            is_large = code.resized(code.emit(f"or i1 {', '.join(tests)}"), 1, 32)
            self._count(self._add_row(self.trips_of(label), {InstructionKind.LARGE_ANGLE: 1}), is_large)

    def _add_row(self, outer: int, weight: Mapping[InstructionKind, int]) -> int:
        self._table.append([outer, *(weight.get(kind, 0) for kind in InstructionKind)])
        return len(self._table) - 1

    def _count(self, row: int, runs: str) -> None:
        code, outer = self._code, self._table[row][0]
        self._increase(total := self._total_of(row), runs)
        code.lines.append(f"store i8 1, ptr {code.emit(f'getelementptr i8, ptr %run, i64 {row}')}")
        if outer != NO_BLOCK:
            trip = code.emit(f"load i32, ptr {self._total_of(outer)}")
            trip = code.emit(
                f"select i1 {code.emit(f'icmp ult i32 {trip}, {SAMPLED_TRIPS}')}, i32 {trip}, i32 {SAMPLED_TRIPS}"
            )
            self._increase(
                code.emit(f"getelementptr [{WARP_LANES} x i32], ptr {total}, i32 {trip}, i32 {WARP_LANES}"), runs
            )

    def _total_of(self, row: int) -> str:
        return self._code.emit(f"getelementptr i32, ptr %counts, i64 {row * _COUNTERS_OF_A_BLOCK}")

    def _increase(self, counter: str, amount: str) -> None:
        code = self._code
        following = code.emit(f"add i32 {code.emit(f'load i32, ptr {counter}')}, {amount}")
        code.lines.append(f"store i32 {following}, ptr {counter}")
