"""Tensors that lie in the same banks of UB, and the gaps between them that end their conflicts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations

from perfmodel.engine.checks.order import ub_footprint
from perfmodel.engine.timing.repeat_unit import repeat_cycles
from perfmodel.engine.timing.vector_unit import ADDRESS_PERIOD
from perfmodel.model.program import Buffer, Call, Program
from perfmodel.model.vector.trace import Binding
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.ub_room import buffers_in, free_ub
from perfmodel.report.analysis.phrases import joined, size_text

_APART = ADDRESS_PERIOD // 2
"""Two tensors that are this far apart, modulo the period, never meet in a bank."""
_MOST_GAPS, _MOST_CANDIDATES, _MOST_CALLS = 3, 6, 12
_BETTER = 0.98

Gap = tuple[int, int]
"""An address, and the bytes by which everything from there on moves up."""


def gaps_between_tensors(run: AdvisedRun) -> Iterator[Advice]:
    if not run.could_gain("hbm", "l2", "copy"):
        return
    calls, program = list(run.calls_on_path)[:_MOST_CALLS], run.last_program
    # Only if moving every tensor to where it suits each call would pay is it worth looking for real places.
    conflicts = {call: run.calls_on_path[call] * _share_of_conflicts(run, call) for call in calls}
    if not run.could_pay(sum(conflicts.values())):
        return
    room = min(free_ub(each, run.timeline.device) for each in run.timeline.programs)

    @cache
    def time_with(gaps: tuple[Gap, ...]) -> float:
        return sum(run.calls_on_path[c] * run.call_cycles(_moved(gaps, c)) / run.call_cycles(c) for c in calls)

    gaps: tuple[Gap, ...] = ()
    conflicting = sorted(filter(conflicts.__getitem__, calls), key=conflicts.__getitem__, reverse=True)
    for _ in range(_MOST_GAPS):
        found = dict.fromkeys(gap for call in conflicting for gap in _gaps_for(run, call, gaps))
        fitting = [(*gaps, gap) for gap in found if sum(size for _, size in (*gaps, gap)) <= room]
        best = min(fitting[:_MOST_CANDIDATES], key=time_with, default=gaps)
        if time_with(best) > _BETTER * time_with(gaps):
            break
        gaps = best
    if not run.could_pay(time_with(()) - time_with(gaps)):
        return
    helped = [call for call in conflicting if run.call_cycles(_moved(gaps, call)) < run.call_cycles(call)]
    places = [(_buffer_at(program, address), address, size) for address, size in sorted(gaps)]
    change = (
        f"the operands of {joined(dict.fromkeys(call.name for call in helped))} lie in the same banks of UB. "
        f"Leave {joined(_gap_text(*place) for place in places)}, for {size_text(sum(s for _, s in gaps))} more UB"
    )
    sites = [*(buffer.site for buffer, _, _ in places if buffer), *(call.site for call in helped)]
    yield run.advice("bank_conflicts", change, run.cycles_with_calls(partial(_moved, gaps)), sites)


def _gap_text(buffer: Buffer | None, address: int, size: int) -> str:
    if buffer is None:
        return f"{size} B free before UB byte {address:,}"
    if address == buffer.address:
        return f"{size} B free before '{buffer.name}'"
    return f"{size} B free before byte {address - buffer.address:,} of '{buffer.name}'"


def _buffer_at(program: Program, address: int) -> Buffer | None:
    return next(iter(buffers_in(program, [(address, address + 1)])), None)


def _at(call: Call, addresses: Sequence[int]) -> Call:
    trace, old, limits = call.binding.trace, call.binding.addresses, call.binding.limits
    moved = tuple(limit + new - address for limit, address, new in zip(limits, old, addresses, strict=True))
    return call._replace(binding=Binding(trace, tuple(addresses), moved))


def _shifted(address: int, gaps: Sequence[Gap]) -> int:
    return address + sum(size for start, size in gaps if start <= address)


def _moved(gaps: Sequence[Gap], call: Call) -> Call:
    return _at(call, [_shifted(address, gaps) for address in call.binding.addresses])


def _rivals(run: AdvisedRun, call: Call) -> list[int]:
    """The addresses of the operands that can meet in a bank. On a chip with registers, only loads do."""
    keys, stores_count = call.binding.trace.footprint, run.timeline.device.repeat_unit.exists
    ordered = sorted(keys, key=lambda key: (key[1], key[0]))
    return list(dict.fromkeys(call.binding.addresses[at] for at, writes in ordered if stores_count or not writes))


def _share_of_conflicts(run: AdvisedRun, call: Call) -> float:
    """About how much of the call's time would go if its operands lay in turn in the two halves of the period."""
    if len(rivals := _rivals(run, call)) < 2:
        return 0.0
    if (unit := run.timeline.device.repeat_unit).exists:
        return repeat_cycles(call.binding, unit).bank_conflicts / run.call_cycles(call)
    ideal = {address: rivals[0] + number * _APART for number, address in enumerate(rivals)}
    apart = _at(call, [ideal.get(address, address) for address in call.binding.addresses])
    return max(1 - run.call_cycles(apart) / run.call_cycles(call), 0.0)


def _gaps_for(run: AdvisedRun, call: Call, gaps: Sequence[Gap]) -> Iterator[Gap]:
    """For each pair of operands, the gap that parts them, if the kernel can leave one there."""
    program = run.last_program
    for low, high in map(sorted, combinations(_rivals(run, call), 2)):
        buffer = _buffer_at(program, high)
        start = buffer.address if buffer and low < buffer.address else high
        size = (_APART + _shifted(low, gaps) - _shifted(high, gaps)) % ADDRESS_PERIOD
        is_in_queue = buffer and buffer.queue and start != buffer.address
        if size and not is_in_queue and start not in dict(gaps) and not _is_spanned(program, start):
            yield start, size


def _is_spanned(program: Program, address: int) -> bool:
    """Whether one access runs across the address, so that no gap can be left there."""
    for command in set(program.commands):
        if type(command) is Call:
            binding = command.binding
            ends = (
                (binding.addresses[at], spans[-1][1]) for (at, _), spans in binding.trace.footprint.items() if spans
            )
            extents = [(start, start + length) for start, length in ends]
        else:
            extents = [(spans[0][0], spans[-1][1]) for spans in ub_footprint(command) if spans]
        if any(start < address < end for start, end in extents):
            return True
    return False
