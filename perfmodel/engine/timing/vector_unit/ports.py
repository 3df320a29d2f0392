"""Reservation tables of the execution ports and of the UB's ports.

A reservation table says in which cycles a resource is taken. It is kept as the bits of an integer, whose lowest
bits stand for the cycle `_origin`. Operations book in program order, and a younger one may take any gap that
older ones have left.
"""

from __future__ import annotations

from perfmodel.engine.timing.vector_unit.banks import (
    BANK_BITS,
    BITS_PER_CYCLE,
    MOVABLE,
    PLAIN_STORE,
    STRIDED_READER,
    Reservation,
)
from perfmodel.model.device.vector_unit import VectorUnit


class ExecutionPorts:
    """Each port starts one operation and finishes one result a cycle."""

    def __init__(self, unit: VectorUnit) -> None:
        count = unit.execution_ports
        self._origin = 0
        self._starts = [0] * count
        self._results = [0] * count
        self._own_tables = [[0] * count for _ in unit.pipelines]
        # The interval of a pipeline that holds its port is booked among the port's starts.
        pipelines = zip(unit.pipelines.values(), self._own_tables, strict=True)
        self._pipelines = [self._starts if pipeline.holds_port else own for pipeline, own in pipelines]
        self._orders = [tuple((last + 1 + step) % count for step in range(count)) for last in range(count)]
        self._order = self._orders[-1]  # The ports, starting with the one whose turn it is.

    def book(self, earliest: int, pipeline: int, ports: int, interval: int, latency: int) -> int:
        """Books the port that can start the operation soonest, and returns that cycle. Tied ports take turns."""
        starts, results = self._starts, self._results
        offset = earliest - self._origin
        least = chosen = -1
        for port in self._order:
            if port >= ports:
                continue
            taken = starts[port] | results[port] >> latency
            if interval > 1:
                held = self._pipelines[pipeline][port]
                for cycle in range(interval):
                    taken |= held >> cycle
            taken >>= offset
            if not taken & 1:
                least, chosen = 0, port
                break
            wait = (taken ^ (taken + 1)).bit_length() - 1  # The lowest zero bit is the first free cycle.
            if least < 0 or wait < least:
                least, chosen = wait, port
        cycle_bit = 1 << offset + least
        starts[chosen] |= cycle_bit
        results[chosen] |= cycle_bit << latency
        if interval > 1:
            self._pipelines[pipeline][chosen] |= (cycle_bit << interval) - cycle_bit
        if ports > 1:
            self._order = self._orders[chosen]
        return earliest + least

    def forget_before(self, now: int) -> None:
        shift, self._origin = now - self._origin, now
        for tables in self._starts, self._results, *self._own_tables:
            if any(tables):
                tables[:] = [table >> shift for table in tables]

    def state(self) -> tuple[tuple[int, ...], ...]:
        """As seen from the cycle of the latest `forget_before`."""
        return self._order, *map(tuple, (self._starts, self._results, *self._own_tables))

    def restore(self, state: tuple[tuple[int, ...], ...], now: int) -> None:
        self._origin, self._order = now, state[0]
        for tables, saved in zip((self._starts, self._results, *self._own_tables), state[1:], strict=True):
            tables[:] = saved


class AccessPorts:
    """Loads start in order among themselves, and so do stores."""

    def __init__(self) -> None:
        self.idle_from = 0
        """The cycle after the last access or barrier so far."""
        self.bank_waits = 0
        """Cycles in which a load found its banks taken by another."""
        self._origin = 0
        self._table = 0
        self._next_load = 0
        self._next_store = 0

    def load(self, earliest: int, reservation: Reservation, holds_others: bool) -> int:
        """Returns the cycle in which the load starts. Younger loads may pass it unless it `holds_others`."""
        first, second, extra_cycles, _ = reservation
        start = earliest if earliest > self._next_load else self._next_load
        taken = self._table >> (start - self._origin) * BITS_PER_CYCLE
        while taken & first and taken & second:
            if taken & MOVABLE and not extra_cycles and not (taken ^ PLAIN_STORE.first_choice) & second:
                self._displace_store(start)
                break
            if taken & first & BANK_BITS and not taken & first & STRIDED_READER:
                self.bank_waits += 1
            taken >>= BITS_PER_CYCLE
            start += 1
        self._table |= (second if taken & first else first) << (start - self._origin) * BITS_PER_CYCLE
        if holds_others:
            self._next_load = start
        if start + extra_cycles >= self.idle_from:
            self.idle_from = start + extra_cycles + 1
        return start

    def store(self, earliest: int, reservation: Reservation, latency: int = 0) -> int:
        """Returns the cycle in which the store starts."""
        bits, _, extra_cycles, _ = reservation
        start = earliest if earliest > self._next_store else self._next_store
        taken = self._table >> (start - self._origin) * BITS_PER_CYCLE
        while taken & bits:
            taken >>= BITS_PER_CYCLE
            start += 1
        self._table |= bits << (start - self._origin) * BITS_PER_CYCLE
        self._next_store = start
        if start + extra_cycles + latency >= self.idle_from:
            self.idle_from = start + extra_cycles + latency + 1
        return start

    def _displace_store(self, cycle: int) -> None:
        """Gives the shared port to a load. The store that had it is booked again, behind the other stores."""
        self._table ^= PLAIN_STORE.first_choice << (cycle - self._origin) * BITS_PER_CYCLE
        self.store(cycle + 1, PLAIN_STORE)

    def barrier(self, earliest: int, kind: str, load_cycles: int, store_cycles: int) -> int:
        """Returns the cycle in which the barrier starts, which is after every earlier access."""
        start = max(earliest, self.idle_from)
        self.idle_from = start + min(load_cycles, store_cycles)
        if not kind.endswith("_store"):
            self._next_load = start + load_cycles
        if not kind.endswith("_load"):
            self._next_store = start + store_cycles
        return start

    def forget_before(self, now: int) -> None:
        self._table >>= (now - self._origin) * BITS_PER_CYCLE
        self._origin = now

    def state(self) -> tuple[int, ...]:
        """As seen from the cycle of the latest `forget_before`."""
        times = (self.idle_from, self._next_load, self._next_store)
        return self._table, *(max(time - self._origin, 0) for time in times)

    def restore(self, state: tuple[int, ...], now: int) -> None:
        self._origin, self._table = now, state[0]
        self.idle_from, self._next_load, self._next_store = (now + time for time in state[1:])
