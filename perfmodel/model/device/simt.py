"""The figures of a core's SIMT threads."""

from __future__ import annotations

from dataclasses import dataclass

from perfmodel.model.device.figures import positive


@dataclass(frozen=True, kw_only=True)
class Simt:
    exists: bool
    cache_bytes: int
    """The least UB that the threads' data cache takes."""
    start_cycles: float
    block_cycles: float
    barrier_cycles: float
    issue_rate: float = positive()
    """The instructions of all warps together."""
    warp_cycles: float
    """From one instruction of a warp to its next."""
    ub_pass_cycles: float
    line_cycles: float
    """For each line of GM that an instruction of a warp uses."""
    atomic_cycles: float
    """For each lane of an atomic operation on GM."""
