"""Calls that read down the columns of a tensor, whose rows all start in the same banks of UB."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from perfmodel.model.program import Buffer, Call, Command, Copy
from perfmodel.model.vector.ir import BLOCK_BYTES, Body, Loop, Step
from perfmodel.model.vector.repeats import RepeatOperand
from perfmodel.report.analysis.advice.baseline import Advice, Baseline
from perfmodel.report.analysis.advice.loops import with_trace
from perfmodel.report.analysis.advice.ub_room import buffers_in, free_ub
from perfmodel.report.analysis.phrases import joined, listed, size_text


def padded_rows(run: Baseline) -> Iterator[Advice]:
    """With one more block in each row, the stride is odd, and so the blocks of a repeat lie in different banks."""
    if not run.could_gain("hbm", "l2", "copy"):
        return
    program, strides_of = run.last_program, cache(_strides_of)
    walks = [(call, at, stride) for call in run.calls_on_path for at, stride in strides_of(call).items()]
    pitches = {
        buffer: stride
        for _, address, stride in walks
        if stride > 1 and stride % 2 == 0
        for buffer in buffers_in(program, [(address, address + 1)])
    }
    if not pitches:
        return
    commands = {command for each in run.timeline.programs for command in each.commands}
    # Any other use of such a buffer would have to change in a way that the recording does not tell.
    for call in (command for command in commands if type(command) is Call):
        for address, stride in strides_of(call).items():
            pitches = {b: pitch for b, pitch in pitches.items() if pitch == stride or not b.address <= address < b.end}
    extra = sum(
        buffer.slots * -(-buffer.slot_bytes // (BLOCK_BYTES * p)) * BLOCK_BYTES for buffer, p in pitches.items()
    )
    if not pitches or any(extra > free_ub(each, run.timeline.device) for each in run.timeline.programs):
        return
    padded = cache(lambda call: _padded_call(call, pitches))
    if not (sites := run.lines_that_gain([call for call, _, stride in walks if stride in pitches.values()], padded)):
        return
    changed: dict[Command, Command] = {c: padded(c) for c in commands if type(c) is Call}
    changed |= {c: _padded_copy(c, pitches) for c in commands if type(c) is Copy}
    programs = [replace(p, commands=[changed.get(c, c) for c in p.commands]) for p in run.timeline.programs]
    strides = sorted(set(pitches.values()))
    change = (
        f"with a block stride of {joined(map(str, strides))}, the blocks of a repeat lie in the same banks of UB. "
        f"Pad each row of {listed(buffer.name for buffer in pitches)} by {BLOCK_BYTES} B, in the copies too, so that "
        f"the stride is {joined(str(stride + 1) for stride in strides)}, for {size_text(extra)} more UB"
    )
    yield run.advice("bank_conflicts", change, run.cycles_of(programs), [*sites, *(buffer.site for buffer in pitches)])


def _strides_of(call: Call) -> dict[int, int]:
    """By the address of each pointer, its block stride. That is 0 if it has several."""
    if "strides" not in (trace := call.binding.trace).memo:
        accesses = (step for step in trace.steps if step.instruction.pointer is not None)
        trace.memo["strides"] = {
            (each.pointer, values[1] if each.mode == "strided" else 1) for each, values, _ in accesses
        }
    strides: dict[int, int] = {}
    for pointer, stride in trace.memo["strides"]:
        address = call.binding.addresses[pointer]
        strides[address] = stride if strides.get(address, stride) == stride else 0
    return strides


def _pitch_at(address: int, pitches: dict[Buffer, int]) -> int | None:
    return next((pitch for buffer, pitch in pitches.items() if buffer.address <= address < buffer.end), None)


def _padded_call(call: Call, pitches: dict[Buffer, int]) -> Call:
    trace = call.binding.trace
    pointers = {at for at, address in enumerate(call.binding.addresses) if _pitch_at(address, pitches)}
    if not pointers:
        return call

    def padded_step(step: Step) -> Step:
        if step.instruction.pointer not in pointers:
            return step
        offset, stride, *rest = step.values
        return step._replace(values=(offset + offset // (stride * BLOCK_BYTES) * BLOCK_BYTES, stride + 1, *rest))

    def padded_body(body: Body) -> Body:
        return [
            node._replace(trips=list(map(padded_body, node.trips))) if isinstance(node, Loop) else padded_step(node)
            for node in body
        ]

    def padded_operand(operand: RepeatOperand) -> RepeatOperand:
        if operand.pointer not in pointers:
            return operand
        _, _, block, repeat = operand
        return operand._replace(block_stride=block + 1, repeat_stride=repeat + repeat // max(block, 1))

    by_repeats = [
        each._replace(dst=each.dst and padded_operand(each.dst), sources=tuple(map(padded_operand, each.sources)))
        for each in trace.by_repeats
    ]
    # A barrier is told by its identity.
    by_repeats = [new if new != old else old for new, old in zip(by_repeats, trace.by_repeats, strict=True)]
    return with_trace(call, replace(trace, body=padded_body(trace.body), by_repeats=by_repeats, memo={}))


def _padded_copy(copy: Copy, pitches: dict[Buffer, int]) -> Copy:
    """A copy of whole rows in one burst needs a burst for each."""
    row = (_pitch_at(copy.address, pitches) or 0) * BLOCK_BYTES
    if not row or copy.nd or copy.bursts > 1 or copy.burst_bytes % row:
        return copy
    return copy._replace(bursts=copy.burst_bytes // row, burst_bytes=row, gm_pitch=row, ub_pitch=row + BLOCK_BYTES)
