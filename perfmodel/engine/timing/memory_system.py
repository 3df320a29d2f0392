"""HBM and L2 as servers that all cores share."""

from __future__ import annotations

from math import exp

import simpy

from perfmodel.engine.timing.l2 import L2_STARTS, L2Start
from perfmodel.model.device import Device

__all__ = ["L2_STARTS", "L2Start", "MemorySystem", "RequestBatch"]


class RequestBatch(simpy.Timeout):
    """The copies that begin at one instant. They are served together, so that equal copies get equal times."""

    __slots__ = (
        "deferred_cycles", "hbm_cycles", "hbm_end", "hbm_start", "is_served", "l2_cycles", "l2_end", "l2_start",
        "queueing",
    )  # fmt: skip
    hbm_cycles: float
    l2_cycles: float
    """How long all its copies together keep HBM and L2 busy."""
    deferred_cycles: float
    """The part of `hbm_cycles` that no load waits for: the stores, and the writes of evicted lines. It comes last."""
    is_served: bool
    hbm_start: float
    hbm_end: float
    l2_start: float
    l2_end: float
    queueing: float
    """The cycles that a miss waits among other requests while HBM is busy, even if it finds no backlog."""


class MemorySystem:
    """HBM and L2 each serve batches in order of arrival, at their full rate."""

    def __init__(self, env: simpy.Environment, device: Device) -> None:
        memory = device.memory
        self._env, self._queueing, self._window = env, memory.queueing_cycles, memory.queueing_window
        if memory.queueing_rate:
            # Each core has only so many requests in flight, so the queue's length goes by the number of cores.
            self._queueing *= memory.queueing_rate * device.chip.cores / memory.hbm_rate
        self._exponent = memory.queueing_exponent
        self._batches: dict[float, RequestBatch] = {}
        self._hbm_free = self._l2_free = 0.0
        self._busy_share = self._last_arrival = 0.0

    def batch_at(self, arrival: float) -> RequestBatch:
        """The batch of the copies that start at `arrival`. A pipe joins it before the clock gets there."""
        batch = self._batches.get(arrival)
        if batch is None:
            delay = arrival - self._env.now
            batch = self._batches[arrival] = RequestBatch(self._env, delay if delay > 0.0 else 0.0)
            batch.hbm_cycles = batch.l2_cycles = batch.deferred_cycles = 0.0
            batch.is_served = False
        return batch

    def serve(self, batch: RequestBatch, arrival: float) -> None:
        del self._batches[arrival]
        batch.is_served = True
        batch.l2_start = start = arrival if arrival > self._l2_free else self._l2_free
        self._l2_free = batch.l2_end = start + batch.l2_cycles
        batch.hbm_start = start = arrival if arrival > self._hbm_free else self._hbm_free
        batch.hbm_end = start + (cycles := batch.hbm_cycles)
        if cycles:
            self._hbm_free = batch.hbm_end
            earlier = self._busy_share * exp((self._last_arrival - arrival) / self._window)
            self._busy_share, self._last_arrival = earlier + cycles / self._window, arrival
            share = (earlier + self._busy_share) / 2.0
            batch.queueing = self._queueing * (share**self._exponent if share < 1.0 else 1.0)
