"""Findings about misused queues, buffers and pools. The recording raises them as the kernel's calls arrive."""

from __future__ import annotations

from collections.abc import Iterable

from perfmodel.model.errors import Finding, KernelError, Severity, fault
from perfmodel.model.program import Buffer

_KIND = "queue_misuse"


def no_tpipe(site: str) -> KernelError:
    return fault(_KIND, "get_tpipe_ptr is called before any TPipe exists", site)


def used_before_init(name: str, site: str) -> KernelError:
    return fault(_KIND, f"'{name}' is used before init_buffer", site)


def pool_used_before_init(site: str) -> KernelError:
    return fault(_KIND, "a TBufPool is used before init_buf_pool", site)


def bad_pool(site: str) -> KernelError:
    return fault(_KIND, "init_buf_pool needs a length above zero, and another pool that holds nothing", site)


def initialised_twice(earlier: Buffer, site: str) -> Finding:
    message = f"init_buffer is called twice on '{earlier.name}', so its first UB and slots are wasted"
    return Finding(_KIND, message, tuple(dict.fromkeys((site, earlier.site))), "warning")


def empty_buffer(name: str, slots: int, size: int, site: str) -> KernelError:
    return fault(
        _KIND, f"'{name}' asks for {slots} slots of {size} B; give at least one slot, and no negative size", site
    )


def buffer_of_no_bytes(name: str, site: str) -> Finding:
    message = f"'{name}' has 0 B, which a device accepts and the vendor's debug mode refuses"
    return Finding(_KIND, message, (site,), "warning")


def against_config(field: str, configured: int, given: int, site: str) -> KernelError:
    return fault(_KIND, f"init_buffer gives {given:,} for a queue whose TQueConfig has {field} {configured:,}", site)


def too_many_slots(name: str, total: int, limit: int, site: str, *, in_pool: bool) -> KernelError:
    owner = f"its pool's buf_id_size is {limit}" if in_pool else f"a TPipe has {limit}"
    return fault(_KIND, f"'{name}' brings the slots of all buffers to {total}; {owner}", site)


def no_free_slot(buffer: Buffer, site: str, taken_at: Iterable[str]) -> KernelError:
    message = (
        f"alloc_tensor finds all {buffer.slots} slots of '{buffer.name}' in use, and the device would spin "
        "for ever; free a tensor first or give the queue more slots"
    )
    return fault(_KIND, message, site, *taken_at)


def beyond_depth(name: str, depth: int, *sites: str | None) -> KernelError:
    return fault(_KIND, f"enque exceeds the depth {depth} of '{name}'; deque first or raise the depth", *sites)


def nothing_enqueued(name: str, site: str) -> KernelError:
    return fault(_KIND, f"deque finds '{name}' empty; enque a tensor first", site)


def not_enqueued(name: str, site: str) -> KernelError:
    return fault(_KIND, f"deque is given a tensor that is not in '{name}'; enque it first", site)


def positions_differ(name: str, *sites: str | None) -> KernelError:
    message = f"deque on '{name}' waits for a flag that enque did not set; give both the same positions"
    return fault(_KIND, message, *sites)


def already_freed(call: str, name: str, *sites: str | None) -> KernelError:
    return fault(_KIND, f"{call} meets a tensor of '{name}' that was already freed", *sites)


def used_after_free(place: str, *sites: str) -> KernelError:
    return fault(_KIND, f"a tensor of {place} is used after free_tensor; free it after its last use", *sites)


def still_enqueued(call: str, name: str, severity: Severity, *sites: str) -> Finding:
    return Finding(_KIND, f"{call} is given a tensor that is still in '{name}'; deque it first", sites, severity)


def foreign_tensor(call: str, name: str, place: str, *sites: str) -> Finding:
    return Finding(_KIND, f"{call} on '{name}' is given a tensor of {place}", tuple(filter(None, sites)))


def swapped_frees(first: Finding, second: Finding) -> Finding:
    """Two queues that free each other's tensors both keep the right count."""
    message = f"{second.message}, and the other way round; that is harmless only while the two stay paired"
    return Finding(_KIND, message, (second.locations[0], first.locations[0]), "warning")


def left_in_queue(name: str, site: str, *, leaves_flag: bool) -> Finding:
    """A flag that stays set would mislead the next kernel. A mutex is released at once, so nothing remains of it."""
    if leaves_flag:
        return Finding(_KIND, f"a tensor is left in '{name}', so its flag stays set; deque it", (site,))
    return Finding(_KIND, f"a tensor is left in '{name}' and never dequeued", (site,), "warning")


def never_freed(name: str, site: str) -> Finding:
    return Finding(_KIND, f"a tensor of '{name}' is never freed", (site,), "warning")
