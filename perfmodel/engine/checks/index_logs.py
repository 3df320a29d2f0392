"""Reads the logs in which gathers, scatters and squeezed stores tell where their indices led."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.program import Call, Program
from perfmodel.model.vector.trace import LOG_ENTRY_WORDS, Trace


def logged_calls(program: Program) -> Iterator[tuple[int, Call, set[bytes]]]:
    """The index of each call that has logs, the call, and the distinct logs of its cores."""
    for number, (index, call) in enumerate(program.indexed_calls() if program.index_logs else ()):
        yield index, call, program.index_logs.get(number, set())


def logged_ranges(trace: Trace, log: bytes) -> Array:
    """A column for each lane that was accessed: its step's position, its start and end in UB, and whether it stores."""
    entries = np.frombuffer(log, np.int32).reshape(-1, LOG_ENTRY_WORDS)
    steps, lanes = np.nonzero(entries[:, 1:] >= 0)
    starts = entries[steps, lanes + 1]
    positions, writes = np.array([(access.position, access.writes) for access in trace.indexed]).T
    return np.array([positions[steps], starts, starts + entries[steps, 0], writes[steps]], np.int64)
