"""The limits on a block's threads, and on the UB that a kernel with threads can have."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from perfmodel.cpp.lowering.sites import Executable
from perfmodel.engine.checks.reserved_ub import ReservedUb
from perfmodel.engine.record.core import Setup
from perfmodel.engine.source import here
from perfmodel.model.errors import InputError, fault
from perfmodel.model.program import Buffer
from perfmodel.model.thread_calls import MOST_THREADS


def check_launch(executable: Executable, setup: Setup) -> None:
    """Raises `InputError` if the launch does not suit the kernel."""
    is_grid, device = bool(executable.threads and executable.threads.is_grid), setup.device
    if is_grid and not setup.threads:
        raise InputError("this kernel is pure SIMT, so its launch needs the threads of a block: give threads=...")
    if setup.threads and not is_grid:
        raise InputError("threads= is for a pure SIMT kernel; this one starts any threads itself, with asc_vf_call")
    room, asked = ub_beside_data_cache(setup), executable.static_ub_bytes + (setup.dynamic_ub_bytes or 0)
    if executable.threads and asked > room:
        message = (
            f"the kernel has {executable.static_ub_bytes:,} B of static and {setup.dynamic_ub_bytes or 0:,} B of "
            f"dynamic UB, and the threads' data cache, which takes at least {device.simt.cache_bytes // 1024} KiB, "
            f"leaves {room:,} B"
        )
        raise fault("launch_limit", message, *(variable.site for variable in executable.ub_variables))


def ub_beside_data_cache(setup: Setup) -> int:
    chip = setup.device.chip
    reserved = ReservedUb.of(chip, library=setup.asc_reserved_ubuf, stack=setup.vf_stack_reserved_ubuf)
    return reserved.start - setup.device.simt.cache_bytes


def data_cache_bytes(setup: Setup, static_bytes: int, buffers: Sequence[Buffer]) -> int:
    """The cache gets the UB that is left. A launch that does not say what it needs is taken to ask for its buffers."""
    simt = setup.device.simt
    used = max(
        [
            static_bytes + (setup.dynamic_ub_bytes or 0),
            *(each.address + each.slots * each.slot_bytes for each in buffers),
        ]
    )
    return min(simt.cache_bytes + max(ub_beside_data_cache(setup) - used, 0), simt.largest_cache_bytes)


def check_block(function: str, bound: int, sizes: tuple[int, ...]) -> None:
    threads, limit = prod(sizes), min(bound, MOST_THREADS)
    if 0 < threads <= limit:
        return
    shape = f" ({' x '.join(map(str, sizes))})" if sizes[1:] != (1, 1) else ""
    if threads == 0:
        advice = "a block needs at least one"
    elif threads > MOST_THREADS:
        advice = f"a block has at most {MOST_THREADS:,}"
    else:
        advice = f"its launch bound is {bound:,}; declare it with __launch_bounds__({threads})"
    raise fault("launch_limit", f"{function} is started with {threads:,} threads{shape}, and {advice}", here())
