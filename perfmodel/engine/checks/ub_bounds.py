"""Findings about places in UB: buffers that do not fit, and accesses that are misaligned or leave their tensor."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.model.device.chip import Chip
from perfmodel.model.errors import Finding, KernelError, Severity, fault
from perfmodel.model.program import Buffer, describe_address
from perfmodel.model.vector.ir import BLOCK_BYTES


def check_capacity(buffers: Sequence[Buffer], chip: Chip) -> None:
    """Buffers must lie in UB. `reserved_ub.py` checks those that lie in its reserved part."""
    over = [buffer for buffer in buffers if buffer.end > chip.ub_total_bytes]
    if not over:
        return
    width = max(len(buffer.name) for buffer in buffers)
    table = "".join(
        f"\n      {row.name:<{width}}  {row.slots} x {row.slot_bytes:>7,} B = {row.end - row.address:>7,} B"
        for row in buffers
    )
    with_reserved = f" ({chip.ub_total_bytes / 1024:g} with its reserved part)" * (chip.ub_total_bytes > chip.ub_bytes)
    message = (
        f"the buffers need {max(buffer.end for buffer in over) / 1024:.6g} of {chip.ub_bytes / 1024:g} KiB of UB"
        f"{with_reserved}, and '{over[0].name}' is the first that does not fit; use smaller tiles or fewer slots{table}"
    )
    raise fault("ub_overflow", message, *(buffer.site for buffer in over))


def pool_overflow(what: str, used: int, size: int, site: str) -> KernelError:
    return fault("ub_overflow", f"{what} brings its pool's contents to {used:,} of {size:,} B", site)


def shared_pool_too_small(size: int, shared: int, site: str) -> KernelError:
    return fault("ub_overflow", f"a pool of {size:,} B cannot share one of {shared:,} B", site)


def no_stack_buffer(site: str, severity: Severity) -> Finding:
    """It is harmless to a call that takes the stack buffer and never uses it, as many of the vendor's do."""
    return Finding("ub_overflow", "the buffers leave no UB for a stack buffer", (site,), severity)


def misaligned_tensor(address: int, site: str) -> KernelError:
    return fault("misaligned", f"a tensor starts at UB byte {address:,} and needs a multiple of {BLOCK_BYTES}", site)


def misaligned_access(
    buffers: Sequence[Buffer], call: str, address: int, start: int, alignment: int, site: str
) -> KernelError:
    """`start` is the first byte of the tensor."""
    message = (
        f"{call} starts at byte {address - start:,} of {describe_address(buffers, start)} "
        f"(UB byte {address:,}) and needs a multiple of {alignment}; pad the offset or the row pitch"
    )
    return fault("misaligned", message, site)


def access_outside_tensor(
    buffers: Sequence[Buffer], call: str, low: int, high: int, start: int, limit: int, *sites: str | None
) -> KernelError:
    """The access covers the bytes from `low` up to `high`, and its tensor those from `start` up to `limit`."""
    excess = f"{start - low:,} B before the start" if low < start else f"{high - limit:,} B past the end"
    place = describe_address(buffers, start)
    return fault(
        "out_of_bounds", f"{call} reaches {excess} of its tensor in {place}, which has {limit - start:,} B", *sites
    )
