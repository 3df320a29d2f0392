"""The instruction table: one row per instruction, giving its values, its opcode and where its bytes go."""

from perfmodel.engine.vector.table import (
    accesses,
    arithmetic,
    casts,
    compaction,
    indexed,
    masks,
    movement,
    reductions,
    sorting,
    special,
    transposing,
)
from perfmodel.engine.vector.table.row import TableRow

_MODULES = accesses, arithmetic, casts, compaction, indexed, masks, movement, reductions, sorting, special, transposing
TABLE: dict[str, TableRow] = {name: row for module in _MODULES for name, row in module.ROWS.items()}
