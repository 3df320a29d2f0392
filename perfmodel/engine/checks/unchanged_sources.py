"""Vector calls by repeats whose order cannot matter, although one writes what the other reads.

The vendor's `Broadcast` copies a row by an `or` with one block of zeros. In place, its first call writes the row back
while the next ones read it. A second `or` with that block changes nothing, so their result is the same either way.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.program import Call, Command
from perfmodel.model.vector.ir import BLOCK_BYTES


class _Blocks(NamedTuple):
    """The block of UB that each operand has, for each block of each repeat."""

    dst: Array
    source: Array
    other: Array


def is_harmless_rewrite(writer: Command, reader: Command) -> bool:
    """Whether both `or` with the same block, and the writer only applies that in place to what the reader reads."""
    first, second = _blocks_of_or(writer), _blocks_of_or(reader)
    if first is None or second is None or len(constant := np.union1d(first.other, second.other)) > 1:
        return False
    is_read = np.isin(first.dst, second.source)
    meets_elsewhere = np.isin(first.dst, [*constant, *second.dst]).any()
    return not meets_elsewhere and np.array_equal(first.dst[is_read], first.source[is_read])


def _blocks_of_or(command: Command) -> _Blocks | None:
    if type(command) is not Call or len(command.binding.trace.by_repeats) != 1:
        return None
    (instruction,) = command.binding.trace.by_repeats
    if instruction.operation != "bitwise_or" or instruction.dst is None or len(instruction.sources) != 2:
        return None
    repeat, block = np.indices((instruction.repeats, instruction.dst.blocks)).reshape(2, -1)
    addresses = command.binding.addresses
    return _Blocks(
        *(
            addresses[each.pointer] // BLOCK_BYTES + repeat * each.repeat_stride + block * each.block_stride
            for each in (instruction.dst, *instruction.sources)
        )
    )
