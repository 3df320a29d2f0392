"""Out-of-order execution, worked out in one pass in program order.

The oldest instruction wins every contest for a port or a bank, so an instruction's start depends only on
older ones and can be fixed at once. Ports keep calendars, integers with a bit for each cycle, in which a
younger instruction may take any gap. Queues and registers are heaps of the times at which they come free.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from heapq import heappop, heappush, heapreplace
from typing import NamedTuple

from perfmodel.device.vector_unit import VectorUnit
from perfmodel.timing.vector_unit.banks import CLAIM_BITS, claim_of
from perfmodel.timing.vector_unit.blocks import Operation, Piece, Repeat
from perfmodel.timing.vector_unit.lowering import Function
from perfmodel.timing.vector_unit.opcodes import BARRIER, COMPUTE, LOAD, PREDICATE, RENAME, STORE


class Scheduler:
    def __init__(self, function: Function, unit: VectorUnit, log: list | None = None) -> None:
        self._function = function
        self._unit = unit
        self._log = log
        window = unit.window
        self._skipped = 0
        self._origin = 0
        self._now = 0
        self._slots = 0
        self._sequencer = 0
        self._finish = 0
        self._ready = [0] * function.register_names
        self._queues = [[0] * window.compute_queue, [], [0] * window.load_queue, [0] * window.store_queue]
        self._free = [0] * window.physical_registers
        self._starts = [0] * unit.execution_ports
        self._results = [0] * unit.execution_ports
        self._pipelines = [0] * (unit.execution_ports * len(unit.pipelines))
        self._ub = 0
        self._next_load = self._next_store = self._last_access = 0
        self._spill_claims = [claim_of(is_store, "norm", 0, (), unit.accesses) for is_store in (False, True)]

    def run(self) -> float:
        self._run_nodes(self._function.body)
        busy = self._skipped + max(self._finish, self._now)
        return self._unit.start_cycles + busy + self._unit.drain_cycles

    def _run_nodes(self, nodes: Sequence[Piece | Repeat]) -> None:
        for node in nodes:
            if isinstance(node, Piece):
                self._run_piece(node)
            else:
                self._run_loop(node)

    def _sequence(self, cycles: int) -> None:
        self._sequencer = max(self._sequencer, self._now - self._unit.front_end.loop_lookahead) + cycles

    def _run_loop(self, loop: Repeat) -> None:
        trips = loop.trips
        seen: dict[Hashable, tuple[int, int]] = {}
        index = 0
        while index < len(trips):
            if self._log is None and len(trips) > 3:
                key = (trips[index], self._state())
                if key in seen:
                    earlier, then = seen[key]
                    period, end = index - earlier, index
                    while end < len(trips) and trips[end] == trips[end - period]:
                        end += 1
                    periods = (end - index) // period
                    self._skipped += periods * (self._skipped + self._now - then)
                    index += periods * period
                    seen.clear()
                    if index == len(trips):
                        break
                seen[key] = index, self._skipped + self._now
            if self._sequencer > self._now:
                self._now, self._slots = self._sequencer, 0
            self._run_nodes(trips[index])
            self._sequence(1)
            index += 1
        self._sequence(self._unit.front_end.loop_cycles)

    def _state(self) -> Hashable:
        now = self._now
        shift = now - self._origin
        return (
            self._slots,
            self._sequencer - now,
            self._ub >> shift * CLAIM_BITS,
            *[calendar >> shift for calendar in self._starts + self._results + self._pipelines],
            *[
                max(time - now, 0)
                for time in (self._next_load, self._next_store, self._last_access, self._finish)
            ],
            *[max(time - now, -2) for time in self._ready],
            *[
                tuple(sorted([time - now for time in heap if time > now]))
                for heap in (*self._queues, self._free)
            ],
        )

    def _run_piece(self, piece: Piece) -> None:
        if self._sequencer > self._now:
            self._now, self._slots = self._sequencer, 0
        unit = self._unit
        width, release = unit.front_end.dispatch_width, unit.window.register_release
        write_delay, port_count = unit.accesses.write_delay, unit.execution_ports
        ready, queues, free, claims = self._ready, self._queues, self._free, piece.claims
        starts, results, pipelines = self._starts, self._results, self._pipelines
        now, slots, origin, ub, finish = self._now, self._slots, self._origin, self._ub, self._finish
        next_load, next_store, last_access = self._next_load, self._next_store, self._last_access
        for operation in piece.block.operations:
            (
                kind,
                pipeline,
                ports,
                interval,
                latency,
                operand_delay,
                result_delay,
                reads,
                writes,
                access,
                mode,
                _,
                _,
                takes,
                frees,
            ) = operation
            if now - origin > 64:
                shift, origin = now - origin, now
                ub >>= shift * CLAIM_BITS
                for calendars in starts, results, pipelines:
                    calendars[:] = [calendar >> shift for calendar in calendars]
            if kind != RENAME:
                if slots == width:
                    now += 1
                    slots = 0
                if kind < BARRIER and kind != PREDICATE:
                    queue = queues[kind]
                    if queue[0] > now:
                        now, slots = queue[0], 0
            while takes and free:
                takes -= 1
                if (time := heappop(free)) > now:
                    now, slots = time, 0
            slots += kind != RENAME
            start = now
            for register in reads:
                if (time := ready[register] + operand_delay) > start:
                    start = time
            if kind == COMPUTE:
                offset = start - origin
                best = -1
                for port in range(ports - 1, -1, -1):
                    taken = starts[port] | results[port] >> latency
                    if interval > 1:
                        held = pipelines[pipeline * port_count + port]
                        for cycle in range(interval):
                            taken |= held >> cycle
                    taken >>= offset
                    wait = (taken ^ (taken + 1)).bit_length() - 1
                    if best < 0 or wait < best:
                        best, chosen = wait, port
                        if not wait:
                            break
                start += best
                bit = 1 << offset + best
                starts[chosen] |= bit
                results[chosen] |= bit << latency
                if interval > 1:
                    pipelines[pipeline * port_count + chosen] |= (bit << interval) - bit
                heapreplace(queue, start + 1)
                if start + result_delay > finish:
                    finish = start + result_delay
            elif kind in (LOAD, STORE):
                first, second, extra, _ = claims[access] if access >= 0 else self._spill_claims[kind - LOAD]
                if kind == LOAD:
                    if next_load > start:
                        start = next_load
                    offset = (start - origin) * CLAIM_BITS
                else:
                    if next_store > start:
                        start = next_store
                    offset = (start + write_delay - origin) * CLAIM_BITS
                taken = ub >> offset
                while taken & first and taken & second:
                    taken >>= CLAIM_BITS
                    offset += CLAIM_BITS
                    start += 1
                ub |= (second if taken & first else first) << offset
                heapreplace(queue, start + 1)
                if kind == STORE:
                    next_store = start
                elif mode != "indexed":
                    next_load = start
                start += extra
                if start + latency >= last_access:
                    last_access = start + latency + 1
                if start + latency > finish:
                    finish = start + latency
            elif kind == BARRIER:
                last_access = max(start, last_access) + latency
                if mode not in ("load_store", "store_store"):
                    next_load = last_access
                if mode != "store_load":
                    next_store = last_access
            for register in writes:
                ready[register] = start + result_delay
            while frees:
                frees -= 1
                heappush(free, start + release)
        self._now, self._slots, self._origin, self._ub, self._finish = now, slots, origin, ub, finish
        self._next_load, self._next_store, self._last_access = next_load, next_store, last_access
