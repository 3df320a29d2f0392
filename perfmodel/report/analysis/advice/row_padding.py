"""Calls that read down the columns of a tensor, whose rows all start in the same banks of UB."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from perfmodel.model.program import Buffer, Call, Command, Copy, IndexLogs, Program
from perfmodel.model.vector.ir import BLOCK_BYTES, Body, Loop, Step
from perfmodel.model.vector.repeats import RepeatOperand
from perfmodel.model.vector.trace import LOG_ENTRY_WORDS
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.loops import with_trace
from perfmodel.report.analysis.advice.ub_room import buffers_in, free_ub
from perfmodel.report.analysis.phrases import joined, listed, size_text

Pitches = dict[Buffer, int]
"""The blocks in each row of some buffers."""


def padded_rows(run: AdvisedRun) -> Iterator[Advice]:
    """With one more block in each row, their number is odd, and so a column's blocks lie in different banks."""
    if not run.could_gain("hbm", "l2", "copy"):
        return
    programs, device = run.timeline.programs, run.timeline.device
    strided = [(call, *walk) for call in run.calls_on_path for walk in _strides_of(call).items()]
    gathered = [] if device.repeat_unit.exists else list(_gathered_columns(run))
    pitches = {
        buffer: pitch
        for _, address, pitch in [*strided, *gathered]
        if pitch > 1 and pitch % 2 == 0
        for buffer in buffers_in(run.last_program, [(address, address + 1)])
    }
    commands = {command for program in programs for command in program.commands} if pitches else set()
    # Any other use of such a buffer would have to change in a way that the recording does not tell.
    for address, stride in (walk for c in commands if type(c) is Call for walk in _strides_of(c).items()):
        pitches = {b: pitch for b, pitch in pitches.items() if pitch == stride or not b.address <= address < b.end}
    extra = BLOCK_BYTES * sum(b.slots * -(-b.slot_bytes // (BLOCK_BYTES * pitch)) for b, pitch in pitches.items())
    if not pitches or any(extra > free_ub(program, device) for program in programs):
        return
    sites = [call.site for call, address, _ in [*strided, *gathered] if _pitch_at(address, pitches)]
    if not run.could_pay(run.time_on_path(sites)):
        return
    changed: dict[Command, Command] = {c: _padded_call(c, pitches) for c in commands if type(c) is Call}
    changed |= {c: _padded_copy(c, pitches) for c in commands if type(c) is Copy}
    padded = [
        replace(p, commands=[changed.get(c, c) for c in p.commands], index_logs=_padded_logs(p, pitches))
        for p in programs
    ]
    blocks = sorted(set(pitches.values()))
    change = (
        f"the rows of {listed(buffer.name for buffer in pitches)} have {joined(map(str, blocks))} blocks, so a column "
        f"lies in the same banks of UB. Pad them to {joined(str(count + 1) for count in blocks)} blocks, "
        f"with the copies and the {'indices' if gathered else 'strides'} to match, for {size_text(extra)} more UB"
    )
    yield run.advice("bank_conflicts", change, run.cycles_of(padded), [*sites, *(buffer.site for buffer in pitches)])


def _strides_of(call: Call) -> dict[int, int]:
    """By the address of each pointer, its block stride. That is 0 if it has several. Gathers and scatters have none."""
    if "strides" not in (trace := call.binding.trace).memo:
        steps = (step for step in _first_trips(trace.body) if step.instruction.mode != "indexed")
        found = {(each.pointer, values[1] if each.mode == "strided" else 1) for each, values, _ in steps}
        trace.memo["strides"] = [(pointer, stride) for pointer, stride in found if pointer is not None]
    strides: dict[int, int] = {}
    for pointer, stride in trace.memo["strides"]:
        address = call.binding.addresses[pointer]
        strides[address] = stride if strides.get(address, stride) == stride else 0
    return strides


def _first_trips(body: Body) -> Iterator[Step]:
    for node in body:
        yield from _first_trips(node.trips[0] if node.trips else ()) if isinstance(node, Loop) else (node,)


def _gathered_columns(run: AdvisedRun) -> Iterator[tuple[Call, int, int]]:
    """Each costly call whose lanes lie whole blocks apart, with its first lane's address and those blocks."""
    logs, waiting = run.last_program.logs_for_timing, set(run.calls_on_path)
    for number, (_, call) in enumerate(run.last_program.indexed_calls() if logs else ()):
        if call in waiting and logs.get(number):
            waiting.remove(call)
            lanes = np.frombuffer(min(logs[number]), np.int32)[1:LOG_ENTRY_WORDS]
            steps = np.unique(np.diff(lanes := lanes[lanes >= 0]))
            if len(steps) == 1 and steps[0] % BLOCK_BYTES == 0:
                yield call, int(lanes[0]), int(steps[0]) // BLOCK_BYTES


def _padded_logs(program: Program, pitches: Pitches) -> IndexLogs:
    @cache
    def padded(log: bytes) -> bytes:
        entries = np.frombuffer(log, np.int32).reshape(-1, LOG_ENTRY_WORDS)
        moved, lanes = entries.copy(), entries[:, 1:]
        for buffer, pitch in pitches.items():
            rows = (lanes - buffer.address) // (pitch * BLOCK_BYTES)
            moved[:, 1:] += rows * BLOCK_BYTES * ((buffer.address <= lanes) & (lanes < buffer.end))
        return moved.tobytes()

    return {number: set(map(padded, logs)) for number, logs in program.logs_for_timing.items()}


def _pitch_at(address: int, pitches: Pitches) -> int | None:
    return next((pitch for buffer, pitch in pitches.items() if buffer.address <= address < buffer.end), None)


def _padded_call(call: Call, pitches: Pitches) -> Call:
    trace = call.binding.trace
    pointers = {at for at, address in enumerate(call.binding.addresses) if _pitch_at(address, pitches)}
    if not pointers:
        return call

    def padded_step(step: Step) -> Step:
        if step.instruction.pointer not in pointers or step.instruction.mode != "strided":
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


def _padded_copy(copy: Copy, pitches: Pitches) -> Copy:
    """A copy of whole rows in one burst needs a burst for each."""
    row = (_pitch_at(copy.address, pitches) or 0) * BLOCK_BYTES
    if not row or copy.nd or copy.bursts > 1 or copy.burst_bytes % row:
        return copy
    return copy._replace(bursts=copy.burst_bytes // row, burst_bytes=row, gm_pitch=row, ub_pitch=row + BLOCK_BYTES)
