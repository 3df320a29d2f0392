"""The findings for what stops a thread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from perfmodel.cpp.protocol import PointerKind, split_pointer
from perfmodel.cpp.simt.protocol import ThreadProblem
from perfmodel.cpp.simt.races import place_in
from perfmodel.engine.checks.undefined import origin_of_undefined
from perfmodel.engine.native.context import UNWRITTEN_GM, UNWRITTEN_REGISTER
from perfmodel.model.errors import Finding
from perfmodel.model.program import describe_address

if TYPE_CHECKING:
    from perfmodel.cpp.runtime.compiled_core import CompiledCore


def thread_finding(core: CompiledCore, site: str, details: Sequence[int]) -> Finding:
    """See `ThreadProblem` for the details."""
    problem, first, second = ThreadProblem(details[0] & 0xFF), *details[1:]
    thread = f"thread {details[0] >> 8 & 0xFFFF}" + f" of block {details[0] >> 24}" * bool(core.setup.threads)
    if problem is ThreadProblem.UNDEFINED:
        return _undefined(core, thread, site, first)
    if problem is ThreadProblem.BARRIER_MISSED:
        return _missed_barrier(site, core.launch.calls.site(first) if first else None)
    if problem is ThreadProblem.STACK_FULL:
        message = f"a variable of {first % (1 << 64):,} B does not fit the {second // 1024} KiB that a thread can have"
        return Finding("runaway", message, (site,))
    if problem is ThreadProblem.SHARED_VARIABLE:
        name = core.launch.start.named[first].name
        message = f"{thread} stores to '{name}', which is the kernel's own; threads share only GM and UB"
        return Finding("unsupported", message, (site,))
    if problem is ThreadProblem.MISALIGNED:
        message = (
            f"{thread} accesses byte {_offset_and_holder(core, first)}, and that type needs a multiple of {second} B"
        )
        return Finding("misaligned", message, (site,))
    kind, message = _outside(core, first, *divmod(second, 2))
    return Finding(kind, f"{thread} {message}", (site,))


def _missed_barrier(site: str, other: str | None) -> Finding:
    if other:
        message = "threads of one block wait at different barriers; every thread must reach the same ones in turn"
        return Finding("divergent_barrier", message, tuple(dict.fromkeys((site, other))))
    message = (
        "some threads of a block wait at a barrier, and others have ended without it. The vendor's manual says that "
        "this deadlocks. Its operators rely on it passing, and so does the model"
    )
    return Finding("divergent_barrier", message, (site,), "warning")


def _offset_and_holder(core: CompiledCore, pointer: int) -> str:
    region, index, offset = split_pointer(pointer)
    if region == PointerKind.GM:
        return f"{offset:,} of '{core.launch.gm.arrays[index].name}'"
    return f"{offset:,} of {describe_address(core.buffers, core.tensors[index].address) if index else 'UB'}"


def _outside(core: CompiledCore, pointer: int, size: int, writes: int) -> tuple[str, str]:
    (region, index, offset), verb = split_pointer(pointer), "writes" if writes else "reads"
    if not size:
        return "out_of_bounds", "makes an atomic operation through a pointer that is neither to GM nor to UB"
    if region == PointerKind.GM:
        array = core.launch.gm.arrays[index]
        if 0 <= offset <= array.nbytes - size:
            return "read_only", f"writes {place_in(array, offset)}, which is read-only"
        elements, first = array.nbytes // array.dtype.size, offset if offset < 0 else max(offset, array.nbytes)
        return "out_of_bounds", f"{verb} {place_in(array, first)}, which has {elements:,}; check the thread's index"
    length = core.tensors[index].limit - core.tensors[index].address if index else core.ub_bytes
    return "out_of_bounds", f"{verb} {size} B at byte {_offset_and_holder(core, pointer)}, which has {length:,} B"


def _undefined(core: CompiledCore, thread: str, site: str, mark: int) -> Finding:
    launch = core.launch
    word, tag, pointer = launch.machine.origins[mark].tolist()
    origin, sites, severity = origin_of_undefined(tag, core.buffers, core.stream.commands, launch.gm)
    region, index, offset = split_pointer(pointer)
    if tag == UNWRITTEN_REGISTER and region == PointerKind.NONE:
        origin, sites = "what a shuffle took from a lane that did not take part", ()
    elif tag == UNWRITTEN_GM and region == PointerKind.GM:
        origin, sites = f"{place_in(launch.gm.arrays[index], offset)}, to which nothing has been stored", ()
    message = f"a branch or an address of {thread} depends on {origin}"
    return Finding("undefined_output", message, tuple(dict.fromkeys((site, launch.calls.site(word), *sites))), severity)
