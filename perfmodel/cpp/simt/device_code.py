"""Estimates what the device's optimising compiler leaves of each basic block of a function that threads run.

The function itself stays as it was written, so that the checks see every access. Only its weights change: unused and
repeated values cost nothing, values that a loop does not change are worked out before it, short loops are unrolled,
short branches become selections, and a product joins the sum that uses it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator

from perfmodel.cpp.ir.control_flow import ControlFlow, callee_of, names_in
from perfmodel.cpp.ir.counters import counter_of
from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.lowering.reach import Reach
from perfmodel.cpp.lowering.sites import is_own
from perfmodel.cpp.simt import weights
from perfmodel.cpp.simt.value_numbers import ValueNumbers, has_effect
from perfmodel.cpp.simt.weights import FREE, Weight, library_function, weight_of, words_of
from perfmodel.model.thread_calls import InstructionKind

_MOST_UNROLLED_TRIPS, _LONGEST_SELECTED_SIDE = 32, 6
_SUM_OF = {"mul": ("add", "sub"), "fmul": ("fadd", "fsub")}


def _is_bounds_check(label: str) -> bool:
    """Clang adds such a block for our checks of arrays."""
    return label.startswith("%handler.")


class DeviceCode:
    def __init__(self, function: LlvmFunction, flow: ControlFlow, reach: Reach, info: DebugInfo) -> None:
        self._function, self._flow, self._reach, self._info = function, flow, reach, info
        self.values = ValueNumbers(function, flow, set(self._unrolled_counters()))
        self.weights: dict[str, Counter[InstructionKind]] = {label: Counter() for label in flow.order}
        self.used = self._used_instructions()
        """Those that the compiler keeps, each with its block."""
        self._users: dict[str, list[LlvmInstruction]] = {}
        for instruction, _ in self.used:
            for name in self._inputs(instruction):
                self._users.setdefault(name, []).append(instruction)
        self._weigh_instructions()
        self._following: dict[str, str] = {}
        """For a block that ends in no branch on the device, the next one."""
        for label in reversed(flow.order):
            self._weigh_branch(label)

    def _unrolled_counters(self) -> Iterator[str]:
        for header, loop in self._flow.loops.items():
            if counter := counter_of(self._function, header, loop):
                start, step, bound = counter.start.value, counter.step.value, counter.bound.value
                if type(start) is type(step) is type(bound) is int and bound - start <= _MOST_UNROLLED_TRIPS * step:
                    yield counter.phi.result

    def _decides(self, branch: LlvmInstruction) -> bool:
        """Whether it is a branch on the device."""
        if branch.opcode not in ("br", "switch") or not branch.operands or self.values.is_constant(branch.operands[0]):
            return False
        return not any(map(_is_bounds_check, branch.labels))

    def _inputs(self, instruction: LlvmInstruction) -> list[str]:
        return [self.values.first_name(name) for operand in instruction.operands for name in names_in(operand)]

    def _used_instructions(self) -> list[tuple[LlvmInstruction, str]]:
        blocks = self._function.blocks
        placed = [(each, label) for label in self._flow.order for each in blocks[label]]
        pending = [each for each, _ in placed if has_effect(each) or each.opcode == "ret" or self._decides(each)]
        used = set(map(id, pending))
        while pending:
            for name in self._inputs(pending.pop()):
                source = self.values.definitions.get(name)
                if source and id(source) not in used and name not in self.values.constants:
                    used.add(id(source))
                    pending.append(source)
        return [(each, label) for each, label in placed if id(each) in used]

    def _weigh_instructions(self) -> None:
        calls: dict[tuple[str, Hashable], list[tuple[LlvmInstruction, str]]] = {}
        for instruction, label in self.used:
            place = self.values.places.get(instruction.result, label)
            if call := self._library_call(instruction.location):
                calls.setdefault(call, []).append((instruction, place))
            else:
                self._add(place, self._weight(instruction))
        for (function, _), parts in calls.items():
            place = max((place for _, place in parts), key=lambda label: len(self._flow.loops_around[label]))
            self._add(place, weights.library_weight(function, is_wide=any(each.type.bits > 64 for each, _ in parts)))

    def _add(self, label: str, weight: Weight) -> None:
        self.weights[label][weight.kind] += weight.instructions

    def _library_call(self, location: str) -> tuple[str, Hashable] | None:
        """The outermost function with a known size that a location was inlined from, and the place of its call."""
        found = None
        while location:
            frame, location = self._info.frame(location), self._info.node(location).get("inlinedAt", "")
            if is_own(frame) and weights.is_library(name := frame.function.removeprefix("__pm_")):
                found = name, location
        return found

    def _weight(self, instruction: LlvmInstruction) -> Weight:
        opcode, users = instruction.opcode, self._users.get(instruction.result, [])
        if self._reach.callee(instruction) in self._reach.functions:
            return FREE
        if self._is_part_of_ffs(instruction) or self._joins_halves(instruction):
            return FREE
        if opcode in _SUM_OF and len(users) == 1 and users[0].opcode in _SUM_OF[opcode]:
            return FREE if instruction.type.bits <= 32 else Weight(2, InstructionKind.WIDE)
        if opcode == "sext" and (instruction.type.bits <= 32 or all(each.opcode == "getelementptr" for each in users)):
            return FREE
        if self.values.has_sibling(instruction):
            return Weight(words_of(instruction.type))
        return weight_of(instruction)

    def _joins_halves(self, instruction: LlvmInstruction) -> bool:
        sources = map(self._source, instruction.operands) if instruction.opcode == "or" else ()
        return any(source and weights.takes_a_half(source) for source in sources)

    def _is_part_of_ffs(self, instruction: LlvmInstruction) -> bool:
        """Clang writes `ffs` in four instructions. On the device it is one, with or without a `- 1`."""
        if instruction.opcode == "add":
            return self._counts_zeros(instruction.operands[0])
        if instruction.opcode == "sub":
            choice = self._source(instruction.operands[0])
            return (
                instruction.operands[1].value == 1
                and choice is not None
                and choice.opcode == "select"
                and self._is_part_of_ffs(choice)
            )
        choices = self._users.get(instruction.result, []) if instruction.opcode == "icmp" else [instruction]
        sums = [self._source(each.operands[2]) if each.opcode == "select" else None for each in choices]
        return bool(sums) and all(each and each.opcode == "add" and self._is_part_of_ffs(each) for each in sums)

    def _counts_zeros(self, operand: LlvmOperand) -> bool:
        source = self._source(operand)
        return source is not None and callee_of(source).startswith("@llvm.cttz")

    def _source(self, operand: LlvmOperand) -> LlvmInstruction | None:
        return self.values.definitions.get(operand.value) if type(operand.value) is str else None

    def _weigh_branch(self, label: str) -> None:
        branch = self._function.blocks[label][-1]
        if not self._decides(branch):
            for target in (target for target in branch.labels if not _is_bounds_check(target)):
                self._following[label] = target
            return
        sides = [self._short_side(label, start) for start in branch.labels]
        if len({side[-1] for side in sides}) > 1:
            self._add(label, Weight((len(branch.labels) - 1).bit_length(), InstructionKind.BRANCH))
            return
        for block in (block for side in sides for block in side[:-1]):
            self.weights[label] += self.weights[block]
            self.weights[block] = Counter()
        self._following[label] = join = sides[0][-1]
        for phi in self._function.blocks[join]:
            if phi.opcode == "phi" and phi.result in self._users:
                words = words_of(phi.type)
                self._add(label, Weight(words, InstructionKind.WIDE if words > 1 else InstructionKind.PLAIN))

    def _short_side(self, branching: str, start: str) -> list[str]:
        """If one side of a branch is short and only computes: its blocks, and the one after it. Otherwise its first."""
        if self._flow.predecessors[start] != [branching]:
            return [start]
        side, size = [start], 0
        while self.values.dominates(start, label := side[-1]):
            block, weight = self._function.blocks[label], self.weights[label]
            size += weight.total()
            is_pure = not any(has_effect(each) or self.values.reads_memory(each) for each in block)
            is_straight = label in self._following and label not in self._flow.loops
            if not (is_pure and is_straight) or size > _LONGEST_SELECTED_SIDE or weight[InstructionKind.DIVISION]:
                return [start]
            side.append(self._following[label])
        return side

    def large_angle_tests(self) -> set[int]:
        """By `id`, the calls that reduce an angle. A sine and a cosine of one angle share that."""
        calls = (each for each, _ in self.used if library_function(each) in weights.TRIGONOMETRIC)
        return {id(each) for each in calls if not self.values.has_sibling(each)}

    def load_groups(self) -> dict[int, int]:
        """By the `id` of each load, a number that it shares with those that a warp waits for together.

        They are the loads of one block whose addresses do not depend on each other, with no store between them.
        """
        groups: dict[int, int] = {}
        for label in self._flow.order:
            first, ready = max(groups.values(), default=0) + 1, dict[str, int]()
            for each in self._function.blocks[label]:
                group = max([first, *(ready.get(name, 0) for operand in each.operands for name in names_in(operand))])
                is_load = self.values.reads_memory(each)
                ready[each.result] = group + is_load
                if is_load:
                    groups[id(each)] = group
                elif has_effect(each) and not self.values.is_private(each.operands[-1]):
                    first = max(ready.values())
        return groups
