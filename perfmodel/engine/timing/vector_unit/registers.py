"""Liveness: when operations take and free physical registers, and what has to be spilled.

Counting register names would overstate the pressure, since a trace has a name for every place that creates a register.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.blocks import BasicBlock, HardwareLoop, MicroOp, PlacedBlock
from perfmodel.engine.timing.vector_unit.opcodes import RENAME, access_timing
from perfmodel.model.device.vector_unit import VectorUnit

Live = frozenset[int]


class RegisterPressure(NamedTuple):
    """The highest number of live registers of each class, and of spilled values, anywhere in the function."""

    vectors: int = 0
    masks: int = 0
    spills: int = 0
    live_in: int = 0
    """Vector registers that are live into a block. They are not available for renaming."""


def allocate_registers(
    body: Sequence[PlacedBlock | HardwareLoop], vectors: Live, masks: Live, unit: VectorUnit
) -> RegisterPressure:
    """Fills in `takes` and `frees`, and adds spill traffic to the blocks that need it."""
    liveness = _Liveness()
    liveness.before(body, frozenset())
    peaks = [_allocate(block, live, vectors, masks, unit) for block, live in liveness.after.items()]
    return RegisterPressure(*map(max, zip(*peaks, strict=True)))


class _Liveness:
    def __init__(self) -> None:
        self.after: dict[BasicBlock, Live] = {}
        self._known: dict[tuple[BasicBlock | HardwareLoop, Live], Live] = {}

    def before(self, nodes: Sequence[PlacedBlock | HardwareLoop], live: Live) -> Live:
        """What is live before `nodes` if `live` is after them."""
        for node in reversed(nodes):
            key = (node.block if isinstance(node, PlacedBlock) else node, live)
            if key not in self._known:
                self._known[key] = self._through(*key)
            live = self._known[key]
        return live

    def _through(self, node: BasicBlock | HardwareLoop, live: Live) -> Live:
        if isinstance(node, BasicBlock):
            self.after[node] = self.after.get(node, live) | live
            names = set(live)
            for operation in reversed(node.operations):
                names.difference_update(operation.writes)
                names.update(operation.reads)
            return frozenset(names)
        for trip in reversed(node.trips):
            live = self.before(trip, live)
        return live


def _allocate(block: BasicBlock, after: Live, vectors: Live, masks: Live, unit: VectorUnit) -> RegisterPressure:
    """Marks where the block takes and frees physical registers, and adds its spills.

    A value takes a register when it is written, and frees it at its last reader. A value that outlives the block
    frees its register at once, because the block that reads it later counts it in `live_in`.
    """
    live = set(after)
    written_here: set[int] = set()
    reads_local = []  # For each operation, the values it reads that were written in this block.
    for operation in block.operations:
        reads_local.append(written_here.intersection(operation.reads))
        written_here.update(vectors.intersection(operation.writes))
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
        block.operations[position] = MicroOp(*operation[:-2], takes, frees)
    site = block.operations[fullest].site
    block.operations[fullest:fullest] = [
        MicroOp(*access_timing(is_store, "norm", unit), (), (), -1, "norm", opcode, site)
        for is_store, opcode in [(True, "VSTS"), (False, "VLDS")] * spills
    ]
    return RegisterPressure(most_vectors, most_masks, spills, min(len(live & vectors), unit.window.vector_registers))
