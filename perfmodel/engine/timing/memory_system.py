"""HBM and L2 as servers that all cores share."""

from __future__ import annotations

from math import exp

import simpy

from perfmodel.engine.timing.l2 import L2_STARTS, L2Start
from perfmodel.model.device.system import Memory

__all__ = ["L2_STARTS", "L2Start", "MemorySystem", "Turn"]


class Turn(simpy.Timeout):
    """The copies that begin at one instant. They are served together, so none is favoured over its like."""

    hbm_cycles = l2_cycles = 0.0
    """What its copies need, in sum."""
    is_served = False
    hbm_start: float
    l2_start: float
    queueing: float
    """What a miss waits among other requests, even if it finds no backlog."""


class MemorySystem:
    """HBM and L2 each serve turns in order of arrival, at their full rate."""

    def __init__(self, env: simpy.Environment, memory: Memory) -> None:
        self._env, self._queueing, self._window = env, memory.queueing_cycles, memory.queueing_window
        self._turns: dict[float, Turn] = {}
        self._hbm_free = self._l2_free = 0.0
        self._busy_share = self._last_arrival = 0.0

    def turn_at(self, arrival: float) -> Turn:
        """The turn to join. A pipe always knows of a copy before the clock reaches its start."""
        turn = self._turns.get(arrival)
        if turn is None:
            delay = arrival - self._env.now
            turn = self._turns[arrival] = Turn(self._env, delay if delay > 0 else 0)
        return turn

    def serve(self, turn: Turn, arrival: float) -> None:
        del self._turns[arrival]
        turn.is_served = True
        turn.l2_start = start = arrival if arrival > self._l2_free else self._l2_free
        self._l2_free = start + turn.l2_cycles
        turn.hbm_start = start = arrival if arrival > self._hbm_free else self._hbm_free
        if cycles := turn.hbm_cycles:
            self._hbm_free = start + cycles
            earlier = self._busy_share * exp((self._last_arrival - arrival) / self._window)
            self._busy_share, self._last_arrival = earlier + cycles / self._window, arrival
            share = (earlier + self._busy_share) / 2
            turn.queueing = self._queueing * (share if share < 1 else 1)
