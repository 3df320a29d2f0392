"""Recorded programs as they would be if more cores shared their work.

A tile is the commands up to a store to the output. Tiles are shared out first. If cores are left over, each tile is
cut into narrower ones: its copies move a part of each burst, and its vector functions make a part of their trips.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perfmodel.engine.vector.table import reductions
from perfmodel.model.dtypes import Array
from perfmodel.model.program import Call, Command, Copy, Program, ScalarAccess, operand_count
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES, Body, Loop
from perfmodel.model.vector.trace import Binding, Trace


def spread(programs: Sequence[Program], cores: int) -> tuple[list[Program], bool]:
    """The programs on at most `cores` cores, and whether tiles had to be cut for that."""
    used = sum(len(program.cores) for program in programs)
    changed: list[Program] = []
    cuts_tiles, first = False, 0
    for program in programs:
        share, ends = len(program.cores) * cores // used, _tile_ends(program)
        tiles = len(program.cores) * len(ends)
        widest = max((c.bursts * c.burst_bytes for c in program.commands if type(c) is Copy), default=0)
        parts = max(min(share // tiles, widest // REGISTER_BYTES), 1)
        cuts_tiles |= parts > 1
        for piece in _shared_out(program, ends, min(share, tiles)):
            narrow = _narrowed(piece, parts) if parts > 1 else piece
            changed.append(replace(narrow, cores=list(range(first, first + len(narrow.operands)))))
            first += len(narrow.operands)
    return changed, cuts_tiles


def reduces(programs: Sequence[Program]) -> bool:
    """Whether results depend on whole tiles, as a row's sum does."""
    traces = {command.binding.trace for program in programs for command in program.commands if type(command) is Call}
    return any(step.instruction.name in reductions.ROWS for trace in traces for step in trace.outline.steps)


def _tile_ends(program: Program) -> list[int]:
    """Cores that meet at a `sync_all` must all reach it, so such a program counts as one tile."""
    commands = program.commands
    stores = [
        (index + 1, command.array)
        for index, command in enumerate(commands)
        if type(command) is Copy
        and command.writes_gm
        or type(command) is ScalarAccess
        and command.writes
        and command.array is not None
    ]
    if not stores or len(program.phase_ends) > 1:
        return [len(commands)]
    return [*[end for end, array in stores if array == stores[-1][1]][:-1], len(commands)]


def _shared_out(program: Program, ends: list[int], cores: int) -> list[Program]:
    """Deals the tiles out to `cores` cores. Each gets the commands of the first few tiles, with its own GM offsets."""
    tiles = len(program.cores) * len(ends)
    counts = tiles // cores + (np.arange(cores) < tiles % cores)
    firsts = np.cumsum(counts) - counts
    columns = np.cumsum([0, *map(operand_count, program.commands)])
    alike: dict[tuple[str, int], list[int]] = defaultdict(list)
    for command, column in zip(program.commands, columns.tolist(), strict=False):
        if (type(command) is Copy or type(command) is ScalarAccess) and command.array is not None:
            alike[command.site, command.array].append(column)
    pieces = []
    for count in dict.fromkeys(counts.tolist()):
        end, own = ends[count - 1], firsts[counts == count]
        operands = program.operands[own // len(ends), : columns[end]]
        for places in map(np.array, alike.values()):
            offsets, kept = program.operands[:, places].ravel(), places[places < columns[end]]
            rows = (own * len(places) // len(ends))[:, None] + np.arange(len(kept))
            operands[:, kept] = offsets[np.minimum(rows, len(offsets) - 1)]
        pieces.append(replace(program, commands=program.commands[:end], operands=operands))
    return pieces


def _narrowed(program: Program, parts: int) -> Program:
    narrow: dict[Command, tuple[Command, int]] = {}
    traces: dict[Trace, Trace] = {}
    steps: list[int] = []
    for command in program.commands:
        if command not in narrow:
            narrow[command] = _part_of(command, parts, traces)
        steps += [narrow[command][1]] * operand_count(command)
    moved: Array = np.outer(np.arange(parts), steps).astype(program.operands.dtype)
    operands = (program.operands[:, None] + moved).reshape(len(program.operands) * parts, len(steps))
    return replace(program, commands=[narrow[command][0] for command in program.commands], operands=operands)


def _part_of(command: Command, parts: int, traces: dict[Trace, Trace]) -> tuple[Command, int]:
    """The command for one part of a tile, and how many bytes apart the parts lie in GM.

    A small copy is taken to hold something that every part needs, such as a row of weights, and stays whole.
    """
    if type(command) is Call:
        binding = command.binding
        if (trace := binding.trace) not in traces:
            traces[trace] = replace(trace, body=_fewer_trips(trace.body, parts), memo={})
        return command._replace(binding=Binding(traces[trace], binding.addresses, binding.limits)), 0
    if type(command) is Copy and command.nd:
        longest = max(command.nd.axes, key=lambda axis: axis.size)
        part = longest._replace(size=max(longest.size // parts, 1))
        axes = tuple(part if axis is longest else axis for axis in command.nd.axes)
        return command._replace(nd=command.nd._replace(axes=axes)), longest.size // parts * longest.gm_pitch
    if type(command) is Copy and command.burst_bytes > REGISTER_BYTES:
        width = max(command.burst_bytes // (parts * BLOCK_BYTES), 1) * BLOCK_BYTES
        return command._replace(burst_bytes=width), min(width, (command.burst_bytes - width) // (parts - 1))
    if type(command) is Copy and command.bursts >= parts:
        return command._replace(bursts=command.bursts // parts), command.bursts // parts * command.gm_pitch
    return command, 0


def _fewer_trips(body: Body, parts: int) -> Body:
    """Shortens the longest loop of each nest, which is taken to be the one that runs along the tile."""

    def cut(loop: Loop) -> Loop:
        if loop.trips and _longest(loop.trips[0]) > len(loop.trips):
            return loop._replace(trips=[_fewer_trips(trip, parts) for trip in loop.trips])
        return loop._replace(trips=loop.trips[: -(-len(loop.trips) // parts)])

    return [cut(node) if isinstance(node, Loop) else node for node in body]


def _longest(body: Body) -> int:
    loops = (node for node in body if isinstance(node, Loop) and node.trips)
    return max((max(len(loop.trips), _longest(loop.trips[0])) for loop in loops), default=0)
