"""Cycles of a call on a vector unit that works straight from UB, by repeats; see `docs/910b.md`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit import FunctionTime
from perfmodel.model.device.repeat_unit import RepeatUnit
from perfmodel.model.vector.ir import BLOCK_BYTES
from perfmodel.model.vector.repeats import BARRIER, RepeatInstruction, RepeatOperand
from perfmodel.model.vector.trace import Binding, Trace


class RepeatCycles(NamedTuple):
    """A call's cycles, by what they are spent on."""

    execution: float
    bank_conflicts: float
    latency: float
    assumed: frozenset[str]


class _Walk(NamedTuple):
    """An operand at its address."""

    bank: int
    """Which of its groups' banks it lies in."""
    first_group: int
    operand: RepeatOperand


def time_by_repeats(binding: Binding, unit: RepeatUnit) -> FunctionTime:
    """Instructions follow each other through the pipeline, so only a barrier exposes the last one's latency."""
    parts = repeat_cycles(binding, unit)
    return FunctionTime(parts.execution + parts.bank_conflicts + parts.latency, unit.latency, parts.assumed)


def repeat_cycles(binding: Binding, unit: RepeatUnit) -> RepeatCycles:
    trace = binding.trace
    instructions = trace.by_repeats or list(_from_registers(trace))
    assumed = set() if trace.by_repeats else {"the high-level library"}
    execution = conflicts = 0.0
    for each in (each for each in instructions if each != BARRIER):
        rate = unit.rate(each.operation)
        cycles = rate.half_cycles if each.is_half and rate.half_cycles else rate.cycles
        dst, *sources = (
            operand and _walk(operand, each.repeats, binding.addresses, unit) for operand in (each.dst, *each.sources)
        )
        with_banks = _cycles_of_a_repeat(cycles, dst, tuple(sources), min(each.repeats, unit.bank_groups), unit)
        alone = max(cycles * each.repeats, unit.least_cycles)
        execution += alone
        conflicts += max(with_banks * each.repeats - alone, 0)
        assumed.update([each.operation] * rate.assumed)
    return RepeatCycles(
        execution, conflicts, unit.latency * (1 + instructions[1:-1].count(BARRIER)), frozenset(assumed)
    )


def instruction_count(trace: Trace) -> int:
    """The scalar unit issues each of them on its own, with its mask and its strides."""
    return sum(each != BARRIER for each in trace.by_repeats or _from_registers(trace))


def _from_registers(trace: Trace) -> Iterator[RepeatInstruction]:
    """Register-level code as a chain: one instruction for each of its own, with a repeat for every time that ran."""
    counts = {each: count for each, count in trace.outline.instruction_counts().items() if each.opcode}
    computing = [each for each in counts if each.pointer is None and each.mask] or list(counts)[-1:]
    for instruction in computing:
        yield RepeatInstruction(instruction.name, instruction.dtype == "f16", counts[instruction])
        yield BARRIER


def _walk(operand: RepeatOperand, repeats: int, addresses: Sequence[int], unit: RepeatUnit) -> _Walk:
    start = addresses[operand.pointer]
    middle = start + repeats // 2 * operand.repeat_stride * BLOCK_BYTES
    return _Walk(middle // unit.bank_span, start // BLOCK_BYTES % unit.bank_groups, operand)


@lru_cache(maxsize=4096)
def _cycles_of_a_repeat(
    least: float, dst: _Walk | None, sources: tuple[_Walk, ...], repeats: int, unit: RepeatUnit
) -> float:
    """The mean over the first `repeats`, after which the pattern of groups comes round again."""

    def groups(walk: _Walk, repeat: int) -> list[int]:
        _, blocks, block_stride, repeat_stride = walk.operand
        first = walk.first_group + repeat * repeat_stride
        return [(first + block * block_stride) % unit.bank_groups for block in range(blocks if block_stride else 1)]

    def banks_read(repeat: int) -> set[tuple[int, int]]:
        return {(walk.bank, group) for walk in sources for group in groups(walk, repeat)}

    total = 0.0
    for repeat in range(repeats):
        # A group reads one block in a cycle, and writes one.
        reads = Counter(group for walk in sources for group in groups(walk, repeat))
        writes = Counter(groups(dst, repeat) if dst else ())
        cycles = max([least, *reads.values(), *writes.values()])
        # A bank cannot do both at once. The write can wait for the next repeat, unless that needs its banks too.
        written = {(dst.bank, group) for group in writes} if dst else set()
        is_blocked = cycles == 1 < repeats and written & banks_read(repeat) and written & banks_read(repeat + 1)
        total += cycles + unit.write_conflict_cycles * bool(is_blocked)
    return total / max(repeats, 1)
