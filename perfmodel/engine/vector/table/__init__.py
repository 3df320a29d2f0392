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
)
from perfmodel.engine.vector.table.row import TableRow

TABLE: dict[str, TableRow] = {
    name: row
    for module in (accesses, arithmetic, casts, compaction, indexed, masks, movement, reductions, sorting)
    for name, row in module.ROWS.items()
}
