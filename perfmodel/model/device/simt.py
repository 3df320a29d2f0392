"""The figures of a core's SIMT threads. `docs/simt.md` says how each is used."""

from __future__ import annotations

from dataclasses import dataclass

from perfmodel.model.device.figures import positive


@dataclass(frozen=True, kw_only=True)
class Simt:
    exists: bool
    cache_bytes: int
    largest_cache_bytes: int
    """The least and the most UB that the threads' data cache takes."""
    start_cycles: float
    warp_start_cycles: float
    """A block takes the first to start, and the second for each of its warps."""
    cold_cycles: float
    """For a core's first call, if the kernel's code is cold."""
    switch_cycles: float
    """If it is cold and not pure SIMT: from the issue of that call until the vector unit can run threads."""
    grid_cycles: float
    """If it is cold and pure SIMT: the scalar code that the compiler adds to start the threads."""
    barrier_cycles: float
    issue_rate: float = positive()
    """The instructions of all warps together."""
    warp_cycles: float
    """From one instruction of a warp to its next."""
    load_cycles: float
    """What a warp also waits for a load from UB or from the data cache."""
    wide_cost: float
    branch_cost: float
    division_cost: float
    large_angle_cost: float
    """These four are in plain instructions."""
    ub_pass_cycles: float
    ub_atomic_cycles: float
    """For each lane."""
    line_cycles: float
    """For each line of GM that an instruction of a warp uses."""
    miss_cycles: float
    write_cycles: float
    """On top of that: for each loaded line that the data cache lacks, and for each stored line."""
    atomic_cycles: float
    """For each lane of an atomic operation on GM."""
    contention_cycles: float
    """For each turn that atomic operations take at one line of L2."""
    overlap: float = positive()
    """The exponent of the norm that combines the floors of a loop. The higher it is, the nearer to the largest."""
    serial_share: float
    """How far the parts of the core work one after another while the warps are still in step."""
