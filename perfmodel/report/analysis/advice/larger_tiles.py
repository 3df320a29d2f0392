"""A loop over tiny tiles, as it would be if each trip took several of them.

The first trips keep their queue calls and flags, and share out the copies and the vector work of all the trips.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from perfmodel.engine.checks.order import ub_footprint
from perfmodel.engine.record.ub_allocation import whole_blocks
from perfmodel.model.handovers import CoreSignal, CoreWait
from perfmodel.model.intervals import Span
from perfmodel.model.pipes import V
from perfmodel.model.program import Barrier, Buffer, Call, Command, Copy, Program, ScalarAccess, SyncAll, stored_arrays
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.drafts import Draft
from perfmodel.report.analysis.advice.loops import is_by_count, lengthened
from perfmodel.report.analysis.advice.merging import TINY_BYTES, merged_copy, tiny_copies_matter
from perfmodel.report.analysis.advice.ub_room import buffers_in, free_ub
from perfmodel.report.analysis.phrases import listed, size_text

_LEAST_TILES, _LEAST_TILES_LEFT, _LARGE_BYTES, _MOST_TRIALS = 8, 2, 32768, 4
_PERIODS = (1, 2, 3, 4, 6)
"""Trips repeat each other exactly once every queue is back at the same slot."""
_AS_GOOD = 1.03
_NOT_IN_TILES = {ScalarAccess, SyncAll, ThreadCall, CoreSignal, CoreWait}


@dataclass
class _TileLoop:
    program: Program
    starts: list[int]
    """For each trip, the index of one particular copy."""
    steady: range
    """The trips that are repeated exactly, `period` trips later."""
    period: int
    columns: list[list[int]]
    """For each copy or call of a trip, its index in every trip."""
    gm_steps: dict[int, int]
    """By the first index of each copy's column."""

    @property
    def work(self) -> list[Command]:
        return [self.program.commands[column[0]] for column in self.columns]

    @property
    def largest_copy(self) -> int:
        return max(copy.bursts * copy.burst_bytes for copy in self.work if type(copy) is Copy)

    @property
    def is_elementwise(self) -> bool:
        """Whether the calls can simply take longer counts. They cannot if they read what all tiles share."""
        written: list[Span] = []
        for command in self.work:
            reads, writes = ub_footprint(command)
            is_fresh = all(any(low <= start and end <= high for low, high in written) for start, end in reads)
            if type(command) is Call and not (is_by_count(command) and is_fresh):
                return False
            written += writes
        return 0 not in self.gm_steps.values()

    def growth(self, factor: int) -> dict[Buffer, int] | None:
        """The bytes that each buffer gains. None if a tile lies in no buffer, so that nothing tells what must move."""
        used: dict[Buffer, list[Span]] = defaultdict(list)
        grows_all = self.is_elementwise
        for column, command in zip(self.columns, self.work, strict=True):
            reads, writes = ub_footprint(command)
            for span in reads + writes if self.gm_steps.get(column[0], grows_all) else ():
                if not (buffers := buffers_in(self.program, [span])):
                    return None
                used[buffers[0]].append(span)
        sizes = {buffer: whole_blocks(max(e for _, e in spans) - min(spans)[0]) for buffer, spans in used.items()}
        # A queue's slot holds nothing but its tile. Any other buffer may hold more, or a tile for each of two halves.
        return {
            buffer: buffer.slots * max(factor * size - buffer.slot_bytes, 0)
            if buffer.queue
            else (factor - 1) * min(size * self.period, buffer.slot_bytes)
            for buffer, size in sizes.items()
        }


def larger_tiles(run: AdvisedRun) -> Iterator[Advice]:
    if not tiny_copies_matter(run) or not (loop := _tile_loop(run.last_program)) or loop.largest_copy > TINY_BYTES:
        return
    programs, room = run.timeline.programs, min(free_ub(p, run.timeline.device) for p in run.timeline.programs)
    loops = [loop if program is loop.program else _tile_loop(program) for program in programs]
    most = min(len(loop.starts) // _LEAST_TILES_LEFT, _LARGE_BYTES // max(loop.largest_copy, 1))
    growths = {1 << power: loop.growth(1 << power) for power in range(most.bit_length() - 1, 0, -1)}
    fitting = {factor: growth for factor, growth in growths.items() if growth and sum(growth.values()) <= room}
    times: dict[int, float] = {}
    for factor in list(fitting)[:_MOST_TRIALS]:
        changed = [_enlarged(own, factor) if own else program for own, program in zip(loops, programs, strict=True)]
        if all(changed):
            times[factor] = run.cycles_of(list(filter(None, changed)))
            if times[factor] > _AS_GOOD * min(times.values()):
                break
    if not times:
        return
    factor = min(factor for factor, cycles in times.items() if cycles <= _AS_GOOD * min(times.values()))
    grown = {buffer: extra for buffer, extra in fitting[factor].items() if extra}
    how = "with counts to match" if loop.is_elementwise else "and loop over them between the copies"
    cost = f"{size_text(sum(grown.values()))} more UB in {listed(b.name for b in grown)}" if grown else "no more UB"
    change = (
        f"a core works through {len(loop.starts):,} tiles, whose copies move at most {size_text(loop.largest_copy)}. "
        f"Copy {factor} tiles at a time, {how}, for {cost}"
    )
    sites = [*(copy.site for copy in loop.work if type(copy) is Copy), *(buffer.site for buffer in grown)]
    yield run.advice("tiny_copies", change, times[factor], sites)


def _role(command: Command) -> Hashable:
    """What a copy or a call has in common with itself in other trips, whatever the slot and the tile's length."""
    return (command.site, command.pipe, command.array) if type(command) is Copy else (command.site, command.name)


def _tile_loop(program: Program) -> _TileLoop | None:
    commands, places = program.commands, defaultdict[Hashable, list[int]](list)
    for index, command in enumerate(commands):
        if type(command) is Copy or type(command) is Call:
            places[_role(command)].append(index)
    copies = [own for own in places.values() if len(own) >= _LEAST_TILES and type(commands[own[0]]) is Copy]
    if not (starts := min(copies, key=len, default=[])):
        return None
    trips, middle = [commands[start:end] for start, end in pairwise(starts)], len(starts) // 2 - 1
    periods = (period for period in _PERIODS if [trips[middle]] == trips[middle + period : middle + period + 1])
    if not (period := next(periods, 0)) or _NOT_IN_TILES & set(map(type, trips[middle])):
        return None
    repeated = [trip == later for trip, later in zip(trips, trips[period:], strict=False)]
    first = middle - ([*repeated[:middle][::-1], False]).index(False)
    steady = range(first, middle + [*repeated[middle:], False].index(False))
    roles = Counter(_role(command) for command in trips[middle] if isinstance(command, Copy | Call))
    if any(len(places[role]) != count * len(starts) for role, count in roles.items()):
        return None
    columns = sorted(places[role][turn::count] for role, count in roles.items() for turn in range(count))
    copied = {column[0]: (column, copy) for column in columns if type(copy := commands[column[0]]) is Copy}
    if stored_arrays(trips[middle]) & {copy.array for _, copy in copied.values() if not copy.writes_gm}:
        return None  # A trip may load what an earlier one has stored.
    offsets = Draft(program).offsets
    steps = {at: np.unique(np.diff(offsets(column).astype(np.int64))) for at, (column, _) in copied.items()}
    if any(len(own) > 1 or not own[0] and copied[at][1].writes_gm for at, own in steps.items()):
        return None
    return _TileLoop(program, starts, steady, period, columns, {at: int(own[0]) for at, own in steps.items()})


def _enlarged(loop: _TileLoop, factor: int) -> Program | None:
    commands, draft, tiles = loop.program.commands, Draft(loop.program), len(loop.starts)
    surplus = min(tiles - -(-tiles // factor), len(loop.steady)) // loop.period * loop.period
    gone = range(loop.starts[loop.steady.start], loop.starts[loop.steady.start + surplus])
    draft.drop(gone)
    is_elementwise, longer = loop.is_elementwise, cache(lengthened)
    rounds: dict[int, list[int]] = {}  # For a call that is repeated, the recorded calls that its place stands for.
    for column in loop.columns:
        for trip, index in enumerate(at for at in column if at not in gone):
            own = column[trip * factor : (trip + 1) * factor]
            first = commands[own[0]] if own else None
            if type(first) is Copy:
                step = loop.gm_steps[column[0]]
                ub_step = whole_blocks(first.ub_width) if first.bursts == 1 else first.bursts * first.ub_pitch
                if not (copy := merged_copy(first, len(own) if step else 1, step, ub_step)):
                    return None
                draft.put(index, (copy, own[0]))
            elif type(first) is Call and is_elementwise:
                draft.put(index, (longer(first, len(own)) if is_by_count(first) else first, own[0]))
            elif own:
                rounds[index] = own
            else:
                draft.drop([index])
    _repeat_calls(draft, rounds)
    return draft.program()


def _repeat_calls(draft: Draft, rounds: dict[int, list[int]]) -> None:
    """Calls that stand together become the body of an inner loop, with the barriers around them."""
    commands = draft.recorded.commands

    def is_barrier(index: int) -> bool:
        return 0 <= index < len(commands) and type(commands[index]) is Barrier and commands[index].pipe == V

    def with_barriers(first: int, last: int) -> range:
        return range(first - is_barrier(first - 1), last + 1 + is_barrier(last + 1))

    blocks: list[list[int]] = []
    for index in sorted(rounds):
        if not blocks or not all(map(is_barrier, range(blocks[-1][-1] + 1, index))):
            blocks.append([])
        blocks[-1].append(index)
    for block in blocks:
        trips = zip(rounds[block[0]], rounds[block[-1]], strict=False)
        body = (at for trip in trips for at in with_barriers(*trip) if is_barrier(at) or type(commands[at]) is Call)
        draft.drop(with_barriers(block[0], block[-1]))
        draft.put(block[0], *((commands[at], at) for at in body))
