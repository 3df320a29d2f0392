"""Places the counters of scalar work, and says what each stands for once an optimising compiler has had the code.

Constant work is left out, work that a loop does not change is moved before that loop, and equal expressions are worked
out once. Short functions that only compute are counted where they are called, so that their arguments' levels apply.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from perfmodel.cpp.ir.control_flow import callee_of
from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import Module
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering import instruction_costs as costs
from perfmodel.cpp.lowering.instruction_costs import FREE, InstructionCost
from perfmodel.cpp.lowering.invariance import CONSTANT, EACH_CALL, ONCE, Levels, MemberLevels, ScalarFunction
from perfmodel.cpp.lowering.reach import Reach, instructions_of
from perfmodel.cpp.lowering.scope_regions import ENTERS
from perfmodel.cpp.lowering.simplifications import KnownExpressions, cost_in, is_our_check
from perfmodel.cpp.lowering.sites import WorkTable, is_own, is_users, is_vendors
from perfmodel.model.scalar_work import ScalarCount

_LONGEST_SHORT_FUNCTION = 150
"""In instructions of the IR, with those of its callees."""
_CONSTRUCTOR = re.compile(r"C2[EI]")
"""In a mangled name."""
_LOGGING = ("@__pm_call", "@__pm_call_for_tensor", *ENTERS)
_LAUNCH_QUERIES = {"@__pm_block_index": ONCE, "@__pm_block_count": ONCE, "@__pm_tiling_key": CONSTANT}
_EACH_RUN, _FIRST_RUN = range(2)


class _Charge(NamedTuple):
    level: int
    cost: InstructionCost


class WorkCounters:
    def __init__(self, module: Module, info: DebugInfo, reach: Reach, names: Iterable[str], start: str) -> None:
        self._module, self._info, self._reach = module, info, reach
        self._functions = {name: ScalarFunction(reach.functions[name]) for name in {*names} - {*reach.initialisers}}
        self.before: dict[int, int] = {}
        """The number of the counter that goes before an instruction, by that instruction's `id`."""
        self._counts: dict[tuple[int, str, int], list[int]] = defaultdict(lambda: [0] * len(ScalarCount))
        """By counter, by line, and by whether the work is done on each run or only on the first."""
        self._short_sizes: dict[str, int] = {}
        self._short_calls: dict[Hashable, tuple[int, list[_Charge]]] = {}
        order = [name for name in reach.callees_first if name in self._functions]
        for name in order:
            self._note_if_short(name)
        self._arguments: dict[str, list[int]] = {start: [ONCE]}
        self._repeated, self._members = self._repeated_functions(order[::-1], start), MemberLevels()
        self._sort_members()
        for name in reversed(order):
            if name in self._arguments and name not in self._short_sizes:
                self._count(name)

    def table(self) -> WorkTable:
        lines = {line: number for number, line in enumerate(dict.fromkeys(line for _, line, _ in self._counts))}
        places = np.array([(counter, lines[line], run) for counter, line, run in self._counts], np.int64).reshape(-1, 3)
        counts = np.array([*self._counts.values()], np.int64).reshape(-1, len(ScalarCount))
        by_counter = np.zeros((len(self.before), 2, len(ScalarCount)), np.int64)
        np.add.at(by_counter, (places[:, 0], places[:, 2]), counts)
        return WorkTable(by_counter, list(lines), places, counts)

    def _own_calls(self, name: str) -> Iterator[tuple[str, LlvmInstruction, str]]:
        for label, each in self._functions[name].instructions():
            if each.opcode == "call" and (callee := self._reach.callee(each)) in self._functions:
                yield label, each, callee

    def _note_if_short(self, name: str) -> None:
        function = self._functions[name]
        if not (function.flow.loops or function.has_scopes or name in self._reach.calling):
            called = (self._short_sizes.get(callee, _LONGEST_SHORT_FUNCTION) for _, _, callee in self._own_calls(name))
            size = sum(map(len, function.blocks.values())) + sum(called)
            calls = [each for _, each in function.instructions() if each.opcode == "call"]
            if size <= _LONGEST_SHORT_FUNCTION and all(callee_of(each) not in ("", *_LOGGING) for each in calls):
                self._short_sizes[name] = size

    def _repeated_functions(self, callers_first: list[str], start: str) -> set[str]:
        """Those that a loop may call. Nothing is known of one that a pointer or its own callees lead to."""
        instructions = (each for name in callers_first for each in instructions_of(self._reach.functions[name]))
        unknown = set(callers_first) - {start, *map(self._reach.callee, instructions)}
        calls = {name: list(self._own_calls(name)) for name in callers_first}
        numbered = self._reach.first_context
        unknown |= {callee for own in calls.values() for _, call, callee in own if id(call) not in numbered}
        self._arguments |= {name: [EACH_CALL] * len(self._functions[name].parameters) for name in unknown}
        repeated = unknown
        for name, own in calls.items():
            loops = self._functions[name].loops_around
            repeated |= {callee for label, _, callee in own if name in repeated or loops[label]}
        return repeated

    def _sort_members(self) -> None:
        stores = Counter[Hashable]()
        for name, function in self._functions.items():
            for label, member in function.stores():
                stores[member] += 1
                if name in self._repeated or function.loops_around[label]:
                    self._members.changing.add(member)
        for function in (function for name, function in self._functions.items() if _CONSTRUCTOR.search(name)):
            levels = Levels(function, self._module, self._members, [], ONCE)
            for label, each, _ in self._charges(function, levels):
                member = function.own_member_at(each.operands[1]) if each.opcode == "store" else None
                if member and stores[member] == 1 and levels.of_operands(each, label)[0] == CONSTANT:
                    self._members.constant.add(member)
        self._short_calls.clear()

    def _count(self, name: str) -> None:
        function, base = self._functions[name], EACH_CALL if name in self._repeated else ONCE
        levels = Levels(function, self._module, self._members, self._arguments[name], base)
        charged = list(self._charges(function, levels))
        end = charged[-1][1] if charged else None
        for label, instruction, charges in reversed(charged):
            # A block's work is counted in parts, each of which ends where the core may log something.
            if instruction is function.blocks[label][-1] or instruction.opcode == "call" and self._may_log(instruction):
                end = instruction
            assert end is not None
            for level, cost in charges:
                line = self._line_of(instruction, name)
                self._add(end, line, _FIRST_RUN, (*FREE, sum(cost)))
                if level == ONCE:
                    self._add(end, line, _FIRST_RUN, cost)
                else:
                    place = end if level == levels.of_block(label) else _before_loop(function, label, level) or end
                    self._add(place, line, _EACH_RUN, cost)

    def _may_log(self, call: LlvmInstruction) -> bool:
        callee = self._reach.callee(call)
        return not callee or callee in _LOGGING or callee in self._functions and callee not in self._short_sizes

    def _add(self, place: LlvmInstruction, line: str, run: int, counts: Iterable[int]) -> None:
        row = self._counts[self.before.setdefault(id(place), len(self.before)), line, run]
        for column, count in enumerate(counts):
            row[column] += count

    def _line_of(self, instruction: LlvmInstruction, function: str) -> str:
        """Empty for code that lies in a library and has not been inlined into the user's."""
        debug = self._reach.functions[function].debug
        frames = [*self._info.frames(instruction.location or debug), self._info.frame(debug)] if debug else []
        return next((str(frame) for frame in frames if frame.line and is_users(frame)), "")

    def _charges(
        self, function: ScalarFunction, levels: Levels
    ) -> Iterator[tuple[str, LlvmInstruction, list[_Charge]]]:
        """Every instruction, with the work that is left of it."""
        checks = [block[-1] for block in function.blocks.values() if block and is_our_check(block[-1])]
        left_out = {id(each) for check in checks for each in (check, function.definition(check.operands[0]))}
        known = KnownExpressions(function)
        for label, each in function.instructions():
            operands = levels.of_operands(each, label)
            if each.opcode == "call":
                level, charges = self._call(each, operands, levels.of_block(label))
            else:
                level = levels.of_result(each, label, operands)
                charges = [_Charge(level, cost_in(function, label, each, operands))]
            levels.known[each.result] = level
            is_fixed_load = each.opcode == "load" and (level < levels.of_block(label) or level <= ONCE)
            if each.result and (is_fixed_load or each.opcode not in ("load", "call", "phi", "alloca")):
                charges = [_Charge(level, known.remaining_cost(each, label, charges[0].cost))]
            charges = [
                charge for charge in charges if charge.level and charge.cost != FREE and id(each) not in left_out
            ]
            if charges and each.opcode != "getelementptr" and self._is_ours(each):
                charges = [charge for charge in charges if not (charge.cost.instructions or charge.cost.branches)]
            yield label, each, charges

    def _is_ours(self, instruction: LlvmInstruction) -> bool:
        """Our headers check and convert where the vendor's do other things. Each call's own cost stands for those."""
        frame = self._info.frames(instruction.location)[0] if instruction.location else None
        return frame is not None and is_own(frame) and not is_vendors(frame)

    def _call(self, call: LlvmInstruction, operands: list[int], most: int) -> tuple[int, list[_Charge]]:
        """The level of its result, and its work. That of a long function is counted in the function itself."""
        callee, arguments = self._reach.callee(call), operands[1:]
        if callee in self._short_sizes:
            if (key := (callee, most, *arguments)) not in self._short_calls:
                self._short_calls[key] = self._short_call(self._functions[callee], arguments, most)
            return self._short_calls[key]
        if callee in self._functions:
            earlier = self._arguments.get(callee, [CONSTANT] * len(arguments))
            self._arguments[callee] = [min(max(pair), EACH_CALL) for pair in zip(earlier, arguments, strict=False)]
            return most, []
        is_pure = callee and all(each.type.kind != "pointer" for each in call.operands[1:]) and "__pm_" not in callee
        level = max(operands) if is_pure else _LAUNCH_QUERIES.get(callee, most)
        return level, [_Charge(level, costs.cost_of(call, []))]

    def _short_call(self, function: ScalarFunction, arguments: list[int], most: int) -> tuple[int, list[_Charge]]:
        """Both sides of its branches are counted, as when a compiler turns them into selections."""
        levels, result, found = Levels(function, self._module, self._members, arguments, most), CONSTANT, []
        for label, each, charges in self._charges(function, levels):
            operands = levels.of_operands(each, label)
            result = max([result, *operands]) if each.opcode == "ret" else result
            found += [] if each.opcode in ("br", "switch") else charges
        return result, found


def _before_loop(function: ScalarFunction, label: str, level: int) -> LlvmInstruction | None:
    """The branch into the outermost loop around a block that does not change values of this level."""
    header = function.loops_around[label][level - EACH_CALL]
    outside = (each for each in function.flow.predecessors[header] if each not in function.flow.loops[header].blocks)
    return next((function.blocks[each][-1] for each in outside if function.blocks[each]), None)
