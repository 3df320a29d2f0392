"""Liveness: when operations take and free physical registers, and what has to be spilled.

Register names say nothing about pressure, since a trace has one for every place that creates a register.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.blocks import Block, Operation, Piece, Repeat
from perfmodel.engine.timing.vector_unit.opcodes import RENAME, access_timing
from perfmodel.model.device.vector_unit import VectorUnit

Live = frozenset[int]


class Pressure(NamedTuple):
    """Peaks over the function."""

    vectors: int = 0
    masks: int = 0
    spills: int = 0
    resident: int = 0
    """Vector registers that are live into a block. They are not available for renaming."""


def allocate_registers(body: Sequence[Piece | Repeat], vectors: Live, masks: Live, unit: VectorUnit) -> Pressure:
    """Fills in `takes` and `frees`, and adds spill traffic to the blocks that need it."""
    liveness = _Liveness()
    liveness.before(body, frozenset())
    peaks = [_allocate(block, live, vectors, masks, unit) for block, live in liveness.after.items()]
    return Pressure(*map(max, zip(*peaks, strict=True)))


class _Liveness:
    def __init__(self) -> None:
        self.after: dict[Block, Live] = {}
        self._known: dict[tuple[Block | Repeat, Live], Live] = {}

    def before(self, nodes: Sequence[Piece | Repeat], live: Live) -> Live:
        """What is live before `nodes` if `live` is after them."""
        for node in reversed(nodes):
            key = (node.block if isinstance(node, Piece) else node, live)
            if key not in self._known:
                self._known[key] = self._through(*key)
            live = self._known[key]
        return live

    def _through(self, node: Block | Repeat, live: Live) -> Live:
        if isinstance(node, Block):
            self.after[node] = self.after.get(node, live) | live
            names = set(live)
            for operation in reversed(node.operations):
                names.difference_update(operation.writes)
                names.update(operation.reads)
            return frozenset(names)
        for trip in reversed(node.trips):
            live = self.before(trip, live)
        return live


def _allocate(block: Block, after: Live, vectors: Live, masks: Live, unit: VectorUnit) -> Pressure:
    """Every value takes a free register and gives it back at its last reader, so a block leaks none.

    A value that outlives the block gives it back at once, and is counted among the resident ones instead.
    """
    live = set(after)
    born_here: set[int] = set()
    reads_local = []  # For each operation, the values it reads that were born in this block.
    for operation in block.operations:
        reads_local.append(born_here.intersection(operation.reads))
        born_here.update(vectors.intersection(operation.writes))
    most_vectors = most_masks = spills = fullest = 0
    for position in reversed(range(len(block.operations))):
        operation = block.operations[position]
        live_vectors, live_masks = len(live & vectors), len(live & masks)
        excess = max(live_vectors - unit.window.vector_registers, 0)
        excess += max(live_masks - unit.window.mask_registers, 0)
        if excess > spills:
            spills, fullest = excess, position
        most_vectors, most_masks = max(most_vectors, live_vectors), max(most_masks, live_masks)
        written = vectors.intersection(operation.writes)
        unread = len(written - live) + len(written & after)
        after -= written
        live.difference_update(operation.writes)
        frees = unread + len(reads_local[position] - live)
        live.update(operation.reads)
        takes = len(written)
        if operation.kind == RENAME:
            takes, frees = max(takes - frees, 0), max(frees - takes, 0)
        block.operations[position] = Operation(*operation[:-2], takes, frees)
    site = block.operations[fullest].site
    block.operations[fullest:fullest] = [
        Operation(*access_timing(is_store, "norm", unit), (), (), -1, "norm", opcode, site)
        for is_store, opcode in [(True, "VSTS"), (False, "VLDS")] * spills
    ]
    return Pressure(most_vectors, most_masks, spills, min(len(live & vectors), unit.window.vector_registers))
