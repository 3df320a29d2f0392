"""What accesses to GM lose by sharing a line with others at the same time, or by storing part of a block."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from perfmodel.engine.timing.l2 import Traffic, steps_of
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.pipes import S
from perfmodel.model.vector.ir import BLOCK_BYTES


class Delays(NamedTuple):
    """Cycles, by row of the access table."""

    holding: Array
    """It holds its pipe this much longer."""
    latency: Array


def delays_of(accesses: GmAccesses, traffic: Traffic, device: Device) -> Delays:
    memory, copies, holding = device.memory, device.copies, np.zeros(len(accesses))
    if memory.shared_load_cycles:
        holding += rival_loads(accesses, memory.line_bytes) * memory.shared_load_cycles
    if copies.ragged_store_cycles or copies.ragged_miss_cycles:
        bursts = ragged_bursts(accesses)
        missed_lines = np.minimum(bursts, np.ceil(bursts * accesses.pitch / memory.line_bytes)) * (traffic.fetched > 0)
        holding += bursts * copies.ragged_store_cycles + missed_lines * copies.ragged_miss_cycles
    return Delays(holding, rival_stores(accesses, memory.line_bytes) * memory.shared_line_cycles)


def ragged_bursts(accesses: GmAccesses) -> Array:
    """For each copy to GM: its bursts, if they start or end inside a block. Memory has to read such a block first."""
    offsets = (accesses.start | accesses.burst_bytes | accesses.pitch * (accesses.bursts > 1)) % BLOCK_BYTES
    bursts: Array = accesses.bursts * (accesses.writes & (accesses.pipe != S) & (offsets > 0))
    return bursts


def rival_stores(accesses: GmAccesses, line: int) -> Array:
    """For each store of less than a line: how many other bursts, of any core, go to that line in the same step."""
    is_run = accesses.pitch == accesses.burst_bytes
    is_short = accesses.burst_bytes * np.where(is_run, accesses.bursts, 1) < line
    rows = np.flatnonzero(accesses.writes & is_short & (accesses.pipe != S))
    in_line = np.where(is_run[rows], 1, np.clip(line / np.maximum(accesses.pitch[rows], 1), 1, accesses.bursts[rows]))
    return _rivals(accesses, rows, in_line, line)


def rival_loads(accesses: GmAccesses, line: int) -> Array:
    """For each load, also the scalar unit's through its cache: how many others start in that line in the same step."""
    rows = np.flatnonzero(~accesses.writes & ((accesses.pipe != S) | accesses.is_cached))
    return _rivals(accesses, rows, np.ones(len(rows)), line)


def _rivals(accesses: GmAccesses, rows: Array, requests: Array, line: int) -> Array:
    """L2 takes a line's requests in turn, and different lines at once. So an access's first line stands for all."""
    rivals = np.zeros(len(accesses))
    if len(rows):
        lines = np.unique(accesses.start[rows] // line, return_inverse=True)[1]
        places = np.unique(steps_of(accesses)[rows] * len(rows) + lines, return_inverse=True)[1]
        rivals[rows] = np.bincount(places, requests)[places] - 1
    return rivals
