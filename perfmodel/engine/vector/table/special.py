"""Rows for a vector function's scalar accesses to UB, and two that keep a special register between functions."""

from __future__ import annotations

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.row import ANY, InstructionInputs, TableRow, no_tags
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

SCALAR_ACCESSES = ("scalar_load", "scalar_store")
SCALAR_ORDERS = (
    ("VEC_STORE", "SCALAR_LOAD"),
    ("VEC_STORE", "SCALAR_STORE"),
    ("VEC_LOAD", "SCALAR_STORE"),
    ("SCALAR_STORE", "VEC_LOAD"),
    ("SCALAR_STORE", "VEC_STORE"),
)
"""The earlier and the later access of each order that takes a barrier. A barrier's `part` has a bit for each.

A scalar load is taken to finish before later stores, which mostly need its value.
"""


def _store_scalar(x: InstructionInputs) -> list[Value]:
    (x.memory + x.base + x.values[0]).copy_from(x.sources[0].in_memory(), x.values[1])
    return []


def _save(x: InstructionInputs) -> list[Value]:
    (x.memory + x.base).store(x.sources[0].take(range(BLOCK_BYTES)))
    return []


def _restore(x: InstructionInputs) -> Value:
    return (x.memory + x.base).load("u8", BLOCK_BYTES).padded(REGISTER_BYTES)


ROWS = {
    # Compiled code has made this load already. The row only gives its footprint and its time.
    "scalar_load": TableRow("SLD", ANY, no_tags),
    "scalar_store": TableRow("SST", ANY, _store_scalar, writes=True, reads=lambda live: 8),
    "scalar_barrier": TableRow("MEMBAR", ANY, lambda x: ()),
    "save_special": TableRow("", ANY, _save, writes=True, reads=lambda live: BLOCK_BYTES),
    "restore_special": TableRow("", ANY, _restore),
}
