"""Undefined bytes that reach GM or the scalar code, and where they came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from perfmodel.engine.native.context import (
    BUFFER_TAGS,
    COMPUTED,
    FILLER_TAGS,
    RAGGED_TAGS,
    READ_OUTSIDE,
    STALE,
    UNWRITTEN_GM,
    UNWRITTEN_REGISTER,
)
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, Severity
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import any_overlap, union
from perfmodel.model.program import Buffer, Call, Command, Copy, GlobalArray, Program, describe_address
from perfmodel.model.thread_calls import ThreadCall

_BEFORE_ANY_STORE = "before anything was stored there; the device does not clear it, so clear it first"


def scalar_read_finding(
    tag: int, site: str, buffers: Sequence[Buffer], commands: Sequence[Command], gm: GlobalMemory
) -> Finding:
    origin, sites, severity = origin_of_undefined(tag, buffers, commands, gm)
    return Finding("undefined_output", f"get_value reads {origin}", (site, *sites), severity)


def unwritten_read_finding(array: GlobalArray, offset: int, site: str) -> Finding:
    message = f"get_value reads element {offset // array.dtype.size:,} of '{array.name}' {_BEFORE_ANY_STORE}"
    return Finding("undefined_output", message, (site,))


def stored_undefined(gm: GlobalMemory, accesses: GmAccesses, programs: Sequence[Program]) -> Iterator[Finding]:
    for array in gm.arrays:
        tag, offset = gm.taint(array)
        if not tag or array.is_workspace:
            continue
        stores = accesses.where(np.flatnonzero((accesses.array == array.index) & accesses.writes))
        if gm.has_data:
            tags = gm.tags(array)
            places = [(found, np.flatnonzero(tags == found)) for found in np.unique(tags[tags > 0]).tolist()]
        else:
            # Without data only the worst store is known, and a later one might replace its bytes.
            is_replaced = any(any_overlap(starts, ends) for _, starts, ends in stores.ranges.windows())
            places = [] if is_replaced else [(tag, np.array([offset]))]
        for tag, offsets in places:
            rows = np.unique(stores.rows_at(array.base + offsets))
            row = stores.rows_at(array.base + offsets[:1])[0]
            program = programs[stores.program[row]]
            origin, sites, severity = origin_of_undefined(tag, program.buffers, program.commands, gm)
            where = _elements(offsets // array.dtype.size) if gm.has_data else "some elements"
            verb = "holds" if where.startswith("element ") else "hold"
            yield Finding(
                "undefined_output",
                f"{where} of '{array.name}' {verb} {origin}",
                tuple(dict.fromkeys((stores.site_of(row, programs, gm.arrays), *sites))),
                severity,
                tuple(np.unique(stores.core[rows]).tolist()),
                len(rows),
            )


def origin_of_undefined(
    tag: int, buffers: Sequence[Buffer], commands: Sequence[Command], gm: GlobalMemory
) -> tuple[str, tuple[str, ...], Severity]:
    """Words for where an undefined byte came from, the lines concerned, and how bad it is."""
    source, computed = tag & ~COMPUTED, "values computed from " if tag & COMPUTED else ""
    if source in RAGGED_TAGS:
        hint = "check the count of the comparison, or clear the lanes behind the data"
        if computed:
            return f"values computed from a mask bit that an undefined lane decided; {hint}", (), "fault"
        return f"a byte of mask bits whose last bits undefined lanes decided; {hint}", (), "warning"
    if source in FILLER_TAGS:
        text = f"{computed}filler that data_copy_pad added unasked; set is_pad and a padding value, or leave it out"
        site, is_broadcast = gm.fillers[FILLER_TAGS.index(source)]
        return text, (site,), "fault" if computed and not is_broadcast else "warning"
    if source == UNWRITTEN_GM:
        readers = gm.reads_of_unwritten()
        names = " or ".join(dict.fromkeys(f"'{array.name}'" for array, _ in readers))
        return f"{computed}what {names} held {_BEFORE_ANY_STORE}", tuple(site for _, site in readers), "fault"
    if source == STALE:
        loads = [command for command in dict.fromkeys(commands) if type(command) is Copy and command.stale_bytes]
        if not loads:
            return f"{computed}bytes that another core's data_copy left out by rounding down", (), "fault"
        load = loads[0]
        text = f"{computed}bytes that an earlier tile left in {describe_address(buffers, load.address)}; "
        return text + rounded_down(load.burst_bytes, load.stale_bytes), (load.site,), "fault"
    if source == READ_OUTSIDE:
        return f"{computed}bytes that were read outside a variable; see the out_of_bounds warning", (), "fault"
    if source == UNWRITTEN_REGISTER:
        reads = (
            step.site or call.site
            for call in dict.fromkeys(commands)
            if type(call) is Call
            for step in call.binding.trace.steps
            if step.instruction.name == "unwritten" and step.instruction.dst[0][0] != "u"
        )
        return (
            f"{computed}a register that was read before it was written",
            tuple(dict.fromkeys(reads)),
            "fault",
        )
    if source not in BUFFER_TAGS or BUFFER_TAGS.index(source) >= len(buffers):
        return f"{computed}UB outside every buffer", (), "fault"
    buffer = buffers[BUFFER_TAGS.index(source)]
    hint, sites = _why_unwritten(buffer, commands)
    return (
        f"{computed}bytes of '{buffer.name}' that were left unwritten; {hint}",
        (*sites, buffer.site),
        "fault",
    )


def _why_unwritten(buffer: Buffer, commands: Sequence[Command]) -> tuple[str, tuple[str, ...]]:
    writers = []
    for command in dict.fromkeys(commands):
        if type(command) is Copy and not command.writes_gm and buffer.address <= command.address < buffer.end:
            if command.dropped_bytes:
                return rounded_down(command.burst_bytes, command.dropped_bytes), (command.site,)
            writers.append(command.site)
        elif type(command) is ThreadCall:
            starts = (start for start, end in command.work.writes if start < buffer.end and buffer.address < end)
            writers += [
                command.work.site_touching(max(start, buffer.address), True) or command.site for start in starts
            ]
        elif type(command) is Call:
            binding = command.binding
            stores = [
                a
                for a in binding.trace.accesses
                if a.writes and buffer.address <= binding.addresses[a.pointer] < buffer.end
            ]
            steps = [binding.trace.steps[store.position] for store in stores if not store.spans]
            if empty := next((step for step in steps if step.instruction.mask), None):
                hint = f"a store to it in {command.name} has an empty mask (update_mask lowers its counter itself)"
                return hint, tuple(filter(None, (empty.site, command.site)))
            writers += [command.site] if stores else []
    if not writers:
        return "nothing writes to that buffer", ()
    return "check the counts and masks of what writes it", tuple(dict.fromkeys(writers))[:3]


def rounded_down(moved: int, dropped: int) -> str:
    return f"data_copy was asked for {moved + dropped:,} B and moved {moved:,} B, whole blocks only; use data_copy_pad"


def _elements(indices: Array) -> str:
    starts, ends = union(indices, indices + 1)
    runs = [f"{a:,}" if b == a + 1 else f"{a:,}-{b - 1:,}" for a, b in zip(starts[:3], ends[:3], strict=True)]
    more = f" and more ({int((ends - starts).sum()):,} in all)" if len(starts) > 3 else ""
    return f"{'element' if indices[0] == indices[-1] else 'elements'} {', '.join(runs)}{more}"
