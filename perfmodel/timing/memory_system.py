"""L2 and HBM, which all cores share."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from perfmodel.device.system import Memory
from perfmodel.dtypes import Array
from perfmodel.gm_accesses import GmAccesses
from perfmodel.timeline import Service

L2Start = Literal["streaming", "empty", "inputs"]
L2_STARTS = ("streaming", "empty", "inputs")


class Traffic(NamedTuple):
    """Bytes that each GM access moves, by row of the access table."""

    l2: Array
    hbm: Array


def traffic_of(accesses: GmAccesses, memory: Memory, start: L2Start) -> Traffic:
    lines = -(-accesses.burst_bytes // memory.line_bytes) * memory.line_bytes * accesses.bursts
    return Traffic(lines, np.zeros_like(lines) if start == "inputs" else lines)


class Channel:
    """Serves requests in order of arrival, at a fixed rate."""

    def __init__(self, rate: float) -> None:
        self._rate, self._free = rate, 0.0

    def serve(self, arrival: float, size: float) -> Service:
        if not size:
            return Service(arrival, arrival, 0)
        start = max(arrival, self._free)
        self._free = start + size / self._rate
        return Service(start, self._free, size)
