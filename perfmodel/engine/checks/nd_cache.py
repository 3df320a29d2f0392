"""Stale data in the cache through which a core's N-dimensional loads read GM. No store updates that cache."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from perfmodel.engine.checks.races import by_kind
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import pieces
from perfmodel.model.program import Copy, GlobalArray, Program


def stale_nd_loads(accesses: GmAccesses, programs: Sequence[Program], arrays: Sequence[GlobalArray]) -> list[Finding]:
    """Warns of a core that loads the same bytes before and after a store, with no `nd_dma_dci` between.

    It is a warning, since the bytes may have been evicted meanwhile.
    """
    if not accesses.nd_loads:
        return []
    table = accesses.of_written_arrays(arrays)
    if not table.nd_load.any():
        return []
    periods = _periods(table, programs)
    found = [np.zeros((3, 0), np.int64)]
    for rows, starts, ends in table.ranges.windows():
        order = np.lexsort((table.command[rows], table.core[rows], table.phase[rows]))
        for owners, lows, _ in pieces(starts[order], ends[order]):
            own = rows[order[owners]]
            last_store = np.maximum.accumulate(np.where(table.writes[own], np.arange(len(own)), -1))
            loads = np.flatnonzero(table.nd_load[own])
            loads = loads[np.lexsort((periods[own[loads]], lows[loads]))]
            earlier, later = loads[:-1], loads[1:]
            same = (lows[earlier] == lows[later]) & (periods[own[earlier]] == periods[own[later]])
            stale = later[same & (last_store[later] > earlier)]
            found.append(np.array([own[stale], own[last_store[stale]], lows[stale]]))
    load, store, address = np.hstack(found)
    findings = []
    for pair, _ in by_kind(table.program[load], table.command[load], load):
        array, both = arrays[table.array[load[pair]]], (load[pair], store[pair])
        sites = (programs[table.program[row]].commands[table.command[row]].site for row in both)
        message = (
            f"an N-dimensional data_copy reads element {(address[pair] - array.base) // array.dtype.size:,} of "
            f"'{array.name}' again after a store changed it, so it may get the old value from its cache; "
            "call nd_dma_dci() before it"
        )
        findings.append(Finding("missing_flush", message, tuple(sites), "warning", (int(table.core[load[pair]]),)))
    return findings


def _periods(table: GmAccesses, programs: Sequence[Program]) -> Array:
    """A number for each row. It is the same for two loads of one core if its cache is not emptied between them."""
    emptied = np.zeros(len(table), np.int64)
    for number, program in enumerate(programs):
        empties = [type(c) is Copy and c.nd is not None and c.nd.follows_invalidation for c in program.commands]
        emptied[table.program == number] = np.cumsum(empties)[table.command[table.program == number]]
    periods: Array = emptied * (table.core.max() + 1) + table.core
    return periods
