"""Rows that stand for no instruction of the device. Two keep a special register between vector functions."""

from __future__ import annotations

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.row import ANY, InstructionInputs, TableRow
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES


def _save(x: InstructionInputs) -> list[Value]:
    (x.memory + x.base).store(x.sources[0].take(range(BLOCK_BYTES)))
    return []


def _restore(x: InstructionInputs) -> Value:
    return (x.memory + x.base).load("u8", BLOCK_BYTES).padded(REGISTER_BYTES)


ROWS = {
    # Compiled code has made this load already. The row only gives its footprint.
    "scalar_load": TableRow("", ANY, lambda x: []),
    "save_special": TableRow("", ANY, _save, writes=True, reads=lambda live: BLOCK_BYTES),
    "restore_special": TableRow("", ANY, _restore),
}
