"""The row that transposes sixteen blocks.

The device does this from UB to UB. Here it goes through two registers: one has the even blocks, and one the odd ones.
"""

from __future__ import annotations

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.row import UP_TO_32_BITS, InstructionInputs, TableRow
from perfmodel.model.vector.ir import BLOCK_BYTES

BLOCKS = 16


def _transpose(x: InstructionInputs) -> list[Value]:
    """The blocks are the rows of a matrix, and its columns fill the results' blocks.

    A column of 32-bit elements takes two blocks. A column of bytes takes half of one, and is put in both halves;
    `settings.part` says which half of the sources' blocks is read.
    """
    per_block = BLOCK_BYTES // x.dtype.size

    def source_lane(block: int, element: int) -> int:
        column, row = divmod(block * min(per_block, BLOCKS) + element % BLOCKS, BLOCKS)
        return row % 2 * x.lanes() + row // 2 * per_block + column + x.settings.part * BLOCKS

    return [
        x.raw(0).take(
            [source_lane(block, at) for block in range(first, BLOCKS, 2) for at in range(per_block)], x.raw(1)
        )
        for first in (0, 1)
    ]


ROWS = {"transpose_blocks": TableRow("VNCHWCONV", UP_TO_32_BITS, _transpose)}
