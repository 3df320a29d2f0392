"""The form in which the scheduler takes a function. Blocks, pieces and loops compare by identity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.banks import PLAIN_LOAD, PLAIN_STORE, Claim
from perfmodel.engine.timing.vector_unit.opcodes import STORE


class Operation(NamedTuple):
    """A hardware operation: the fields of its `Timing`, then its operands as register numbers."""

    kind: int
    pipeline: int
    ports: int
    interval: int
    latency: int
    slow_bypass: bool
    result_delay: int
    slow_result_delay: int
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    access: int
    """For a load or store, an index into its piece's claims; negative for a spill."""
    mode: str
    opcode: str
    site: str
    takes: int = 0
    """Physical registers that it needs at dispatch."""
    frees: int = 0
    """Physical registers that are dead once it has started."""


@dataclass(eq=False, slots=True)
class Block:
    """Straight-line code."""

    operations: list[Operation]


@dataclass(eq=False, slots=True)
class Piece:
    """A block at particular addresses."""

    block: Block
    claims: tuple[Claim, ...]

    def claim_of(self, access: Operation) -> Claim:
        if access.access >= 0:
            return self.claims[access.access]
        return PLAIN_STORE if access.kind == STORE else PLAIN_LOAD


@dataclass(eq=False, slots=True)
class Repeat:
    """A hardware loop."""

    trips: tuple[tuple[Piece | Repeat, ...], ...]
