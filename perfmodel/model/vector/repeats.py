"""A tensor-level call as the instructions of a vector unit that works straight from UB, by repeats."""

from __future__ import annotations

from typing import NamedTuple


class RepeatOperand(NamedTuple):
    """Where the blocks of one operand lie. Everything but `pointer` counts blocks."""

    pointer: int
    blocks: int
    """How many one repeat accesses."""
    block_stride: int
    repeat_stride: int


class RepeatInstruction(NamedTuple):
    operation: str
    is_half: bool = False
    """Its source has 16-bit elements."""
    repeats: int = 0
    dst: RepeatOperand | None = None
    sources: tuple[RepeatOperand, ...] = ()
    """An operand is left out if it is too narrow to meet the others in UB's banks."""


BARRIER = RepeatInstruction("barrier")
"""It stands where the vendor's implementation of a call has a barrier on the vector pipe."""
