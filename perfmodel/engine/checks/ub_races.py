"""Races between the pipes of one core, on the bytes of its UB."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from perfmodel.engine.checks.index_logs import logged_calls, logged_ranges
from perfmodel.engine.checks.order import ub_footprint
from perfmodel.engine.checks.races import Precedence, by_kind, race_within_core
from perfmodel.engine.checks.unchanged_sources import is_harmless_rewrite
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, on_cores
from perfmodel.model.intervals import Span, Strided, conflicts, counted, union
from perfmodel.model.program import Call, Command, Copy, describe_address
from perfmodel.model.thread_calls import ThreadCall

_Row = tuple[int, int, int, int, int]
"""The columns of `Strided`, and whether the bytes are written."""
_Indexed = Callable[[Span], Span]
"""From all the bytes that a gather or scatter could access, those that it is taken to access."""


def ub_races(precedence: Precedence) -> list[Finding]:
    """Gathers and scatters count for the bytes that their indices selected, or without data for those they must."""
    program = precedence.program
    # It is rare that any choice of indices gives a race, and that is much quicker to rule out than their logs are.
    possible = list(_races(precedence, lambda span: span))
    if not possible or not any(type(c) is Call and c.binding.trace.indexed for c in program.distinct):
        return possible
    if program.index_logs:
        return list(_races(precedence, None))
    at_first = list(_races(precedence, lambda span: (span[0], span[0] + 1)))
    at_last = {finding.locations for finding in _races(precedence, lambda span: (span[1] - 1, span[1]))}
    doubt = ", unless the indices skip those bytes; a run with data can tell"
    return [
        finding
        if finding.locations in at_last
        else replace(finding, message=finding.message + doubt, severity="warning")
        for finding in at_first
    ]


def _rows_of(command: Command, indexed: _Indexed | None) -> list[_Row]:
    if type(command) is Copy and command.nd:
        offsets, pitch, count, length = command.nd.in_ub()
        return [(command.address + offset, pitch, count, length, True) for offset in offsets.tolist()]
    if type(command) is Copy:
        return [(command.address, command.ub_pitch, command.bursts, command.ub_width, not command.writes_gm)]
    reads, writes = command.binding.certain if type(command) is Call else ub_footprint(command)
    rows: list[_Row] = [(start, 0, 1, end - start, False) for start, end in reads]
    rows += [(start, 0, 1, end - start, True) for start, end in writes]
    if type(command) is Call and indexed:
        rests = {(command.binding.rest_of_tensor(access), access.writes) for access in command.binding.trace.indexed}
        spans = ((indexed(rest), is_write) for rest, is_write in sorted(rests))
        rows += [(start, 0, 1, end - start, is_write) for (start, end), is_write in spans]
    return rows


def _logged_rows(call: Call, logs: set[bytes]) -> Iterator[_Row]:
    _, starts, ends, writes = np.hstack([logged_ranges(call.binding.trace, log) for log in logs])
    for is_write in (False, True):
        for start, end in zip(*union(starts[writes == is_write], ends[writes == is_write]), strict=True):
            yield start, 0, 1, end - start, is_write


def _footprints(precedence: Precedence, indexed: _Indexed | None) -> tuple[Array, list[list[_Row]]]:
    """The distinct footprints, and for each operation the number of its own. Without `indexed`, the logs count."""
    program = precedence.program
    # Each distinct pair of a call and its logs counts as a further kind of command.
    commands, kinds = program.distinct, program.kinds.copy()
    logged: dict[tuple[Call, frozenset[bytes]], int] = {}
    for index, call, own in () if indexed else logged_calls(program):
        kinds[index] = logged.setdefault((call, frozenset(own)), len(commands) + len(logged))
    footprints = [_rows_of(command, indexed) for command in commands]
    footprints += [[*_rows_of(call, indexed), *(_logged_rows(call, set(own)) if own else ())] for call, own in logged]
    # Findings come in the order of these numbers, so those follow the order of first use.
    used, firsts, numbers = np.unique(kinds[precedence.operations], return_index=True, return_inverse=True)
    order = firsts.argsort()
    return order.argsort()[numbers], [footprints[kind] for kind in used[order].tolist()]


def _races(precedence: Precedence, indexed: _Indexed | None) -> Iterator[Finding]:
    program = precedence.program
    kinds, footprints = _footprints(precedence, indexed)
    *columns, row_writes = np.fromiter(chain.from_iterable(chain(*footprints)), np.int64).reshape(-1, 5).T
    row_kinds = counted(np.array([len(rows) for rows in footprints], np.int64))[0]
    uses = np.bincount(kinds, minlength=len(footprints))[row_kinds]
    found = []
    for rows, starts, ends in Strided(*columns).joined().windows(uses=uses, most=8 * len(kinds)):
        counts = np.bincount(row_kinds[rows], minlength=len(footprints))
        owners, numbers = counted(counts[kinds])
        chosen = (np.cumsum(counts) - counts)[kinds[owners]] + numbers
        commands, writes = precedence.operations[owners], row_writes[rows[chosen]].astype(bool)
        for earlier, later, addresses in conflicts(starts[chosen], ends[chosen], writes):
            racing = np.flatnonzero(~precedence.holds(commands[earlier], commands[later]))
            if len(racing):
                first, second = earlier[racing], later[racing]
                pairs = np.array([owners[first], owners[second], writes[first], writes[second], addresses[racing]])
                found.append(pairs[:, np.unique(pairs[0] * len(kinds) + pairs[1], return_index=True)[1]])
    pairs = np.hstack(found) if found else np.zeros((5, 0), np.int64)
    on_one_pipe = []
    landed = precedence.has_landed(*precedence.operations[pairs[:2]]) if found else np.zeros(0, bool)
    for pair, count in by_kind(2 * kinds[pairs[0]] + landed, kinds[pairs[1]], pairs[1]):
        *operations, first_writes, second_writes, address = pairs[:, pair].tolist()
        a, b = (program.commands[precedence.operations[operation]] for operation in operations)
        if first_writes and not second_writes and is_harmless_rewrite(a, b):
            continue
        sides = [(a, bool(first_writes)), (b, bool(second_writes))]
        inner = [command.binding.site_touching(address, writes) for command, writes in sides if type(command) is Call]
        inner += [c.work.site_touching(address, writes) for c, writes in sides if type(c) is ThreadCall]
        place = describe_address(program.buffers, address)
        finding = race_within_core(program.pipes, sides, place, count, inner, has_landed=landed[pair])
        if a.pipe == b.pipe:
            on_one_pipe.append(on_cores(finding, program.cores))
        else:
            yield on_cores(finding, program.cores)
    yield from on_one_pipe  # last, since the flag that is missing between two pipes often cures these too
