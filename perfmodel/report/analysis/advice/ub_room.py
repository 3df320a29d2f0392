"""Which UB a program uses, and how much is left for a change."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.engine.checks.order import ub_footprint
from perfmodel.model.device import Device
from perfmodel.model.intervals import Span
from perfmodel.model.program import Buffer, Program


def buffers_in(program: Program, spans: Sequence[Span]) -> list[Buffer]:
    return [b for b in program.buffers if any(start < b.end and b.address < end for start, end in spans)]


def bytes_behind_buffers(program: Program, device: Device) -> int:
    """What it uses without a buffer: the library's stack, or bare addresses. The reserved UB does not count."""
    spans = (span for command in set(program.commands) for spans in ub_footprint(command) for span in spans)
    highest = max((end for start, end in spans if start < device.chip.ub_bytes), default=0)
    return max(highest - program.ub_bytes, 0)


def free_ub(program: Program, device: Device) -> int:
    return device.chip.ub_bytes - program.ub_bytes - bytes_behind_buffers(program, device)
