"""Out-of-order execution, worked out in one pass in program order.

The oldest operation wins a contested port, so an operation's start depends only on older ones and can be
fixed at once, without stepping through cycles. Each issue queue, and the pool of physical registers, is a heap
of the cycles at which its entries become free.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from heapq import heappop, heappush, heapreplace
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.banks import PLAIN_LOAD, PLAIN_STORE
from perfmodel.engine.timing.vector_unit.blocks import HardwareLoop, MicroOp, PlacedBlock
from perfmodel.engine.timing.vector_unit.lowering import LoweredFunction
from perfmodel.engine.timing.vector_unit.opcodes import BARRIER, COMPUTE, KINDS, LOAD, RENAME, STORE
from perfmodel.engine.timing.vector_unit.ports import AccessPorts, ExecutionPorts
from perfmodel.engine.timing.vector_unit.steady_state import State, path_from
from perfmodel.model.device.vector_unit import VectorUnit

_TRIM_INTERVAL = 48
"""The reservation tables drop their past after this many cycles, so that they stay small integers."""
_OPERATIONS_BETWEEN_STATES = 24
"""Taking the scheduler's state costs about as much as scheduling so many."""

_Trips = tuple[tuple[PlacedBlock | HardwareLoop, ...], ...]


class ScheduledOp(NamedTuple):
    """What happened to one operation. Times count from the first dispatch."""

    operation: MicroOp
    placed: PlacedBlock
    dispatch: int
    stall: str
    """What last held dispatch up: `dispatch`, `loop`, `addresses`, `queue` or `registers`."""
    ready: int
    """When it had been dispatched and its operands were available."""
    start: int


class Scheduler:
    """Runs one function. With `events`, it appends an event for every operation."""

    def __init__(self, function: LoweredFunction, unit: VectorUnit, events: list[ScheduledOp] | None = None) -> None:
        self.access_ports = AccessPorts()
        self._execution_ports = ExecutionPorts(unit)
        self._function = function
        self._unit = unit
        self._events = events
        self._now = 0  # The cycle in which the next operation can be dispatched.
        self._slots = 0  # How many operations have been dispatched in that cycle.
        self._sequencer = 0  # When the loop sequencer can supply the next instruction.
        self._last_result = 0
        self._next_trim = _TRIM_INTERVAL
        # The cycle from which each register can be read, on the fast and on the slow bypass network.
        # A register that the function never writes is ready from the start.
        self._fast = [-unit.forwarding.to_store] * function.register_names
        self._slow = self._fast.copy()
        window = unit.window
        sizes = {COMPUTE: window.compute_queue, LOAD: window.load_queue, STORE: window.store_queue}
        self._queues = [[0] * sizes.get(kind, 0) for kind in KINDS]
        self._free_registers = [0] * max(window.physical_registers - function.pressure.live_in, 1)

    def run(self) -> float:
        """The cycles from when the vector pipe starts the function until it completes."""
        self._run_nodes(self._function.body)
        end = max(self._now, self._last_result, self.access_ports.idle_from - 1)
        return self._unit.start_cycles + end + self._unit.drain_cycles

    def _run_nodes(self, nodes: Sequence[PlacedBlock | HardwareLoop]) -> int:
        """Returns how many instructions it ran outside loops."""
        instructions = 0
        for node in nodes:
            if isinstance(node, PlacedBlock):
                self._run_block(node)
                instructions += node.block.instructions
            else:
                self._run_loop(node)
        return instructions

    def _run_loop(self, loop: HardwareLoop) -> None:
        self._sequence(1)
        done = 0
        for start, length, times in loop.laps:
            self._run_trips(loop.trips[done:start])
            self._run_laps(loop.trips[start : start + length], times)
            done = start + length
        self._run_trips(loop.trips[done:])
        self._sequence(self._unit.front_end.loop_cycles)

    def _run_trips(self, trips: _Trips) -> None:
        fetch_width = self._unit.front_end.fetch_width
        for trip in trips:
            # All but the last of a trip's fetches pass while it is being dispatched.
            earlier_fetches = max(self._run_nodes(trip) - 1, 0) // fetch_width
            self._sequencer += earlier_fetches
            self._sequence(1)

    def _run_laps(self, trips: _Trips, times: int) -> None:
        together = max(_OPERATIONS_BETWEEN_STATES // max(_operations(trips), 1), 1)
        stages, rest = divmod(times, together) if self._events is None and times > together else (0, times)

        def advance(state: State) -> tuple[State, int]:
            self._restore(state, 0)
            self._run_trips(trips * together)
            return self._state(), self._now

        if stages:
            now = self._now
            state, cycles = path_from(self._state(), (_content(trips), self._unit)).after(stages, advance)
            self._restore(state, now + cycles)
        self._run_trips(trips * rest)

    def _state(self) -> State:
        """All that decides later times, counted from the current cycle. Past times that no longer matter are equal."""
        now, to_store = self._now, self._unit.forwarding.to_store
        self._trim_tables(now)
        heaps = (sorted(heap) for heap in (*self._queues, self._free_registers))
        return (
            (self._slots, self._sequencer - now, max(self._last_result - now, 0)),
            tuple([time - now if time - now > -to_store else -to_store for time in self._fast + self._slow]),
            tuple([tuple([time - now if time > now else 0 for time in heap]) for heap in heaps]),
            self._execution_ports.state(),
            self.access_ports.state(),
        )

    def _restore(self, state: State, now: int) -> None:
        (self._slots, sequencer, last_result), registers, heaps, execution_ports, access_ports = state
        self._now, self._next_trim = now, now + _TRIM_INTERVAL
        self._sequencer, self._last_result = now + sequencer, now + last_result
        ready = [now + time for time in registers]
        self._fast, self._slow = ready[: len(ready) // 2], ready[len(ready) // 2 :]
        *self._queues, self._free_registers = ([now + time for time in heap] for heap in heaps)
        self._execution_ports.restore(execution_ports, now)
        self.access_ports.restore(access_ports, now)

    def _sequence(self, cycles: int) -> None:
        """Occupies the loop sequencer, which can run ahead of dispatch by at most `loop_lookahead` cycles."""
        self._sequencer = max(self._sequencer, self._now - self._unit.front_end.loop_lookahead) + cycles

    def _run_block(self, placed: PlacedBlock) -> None:
        # This loop is where all the time goes, hence the local names and the plain comparisons.
        width, release = self._unit.front_end.dispatch_width, self._unit.window.register_release
        to_store = self._unit.forwarding.to_store
        fast, slow, queues, free = self._fast, self._slow, self._queues, self._free_registers
        book, access_ports, reservations, events = (
            self._execution_ports.book,
            self.access_ports,
            placed.reservations,
            self._events,
        )
        now, slots, last_result, stall = self._now, self._slots, self._last_result, "loop"
        if self._sequencer > now:
            now, slots = self._sequencer, 0
        for operation in placed.block.operations:
            (
                kind, pipeline, ports, interval, latency, slow_bypass, result_delay, slow_result_delay,
                dispatch_wait, reads, writes, access, mode, _, _, takes, frees,
            ) = operation  # fmt: skip

            if dispatch_wait:
                now, slots, stall = now + dispatch_wait, 1, "addresses"
            elif kind != RENAME:
                if slots == width:
                    now, slots, stall = now + 1, 0, "dispatch"
                slots += 1
            queue = queues[kind]
            if queue and queue[0] > now:
                now, slots, stall = queue[0], 1, "queue"
            while takes and free:
                takes -= 1
                if (time := heappop(free)) > now:
                    now, slots, stall = time, 1, "registers"
            if now > self._next_trim:
                self._trim_tables(now)

            ready = now - to_store if kind == STORE else now
            bypass = slow if slow_bypass else fast
            for register in reads:
                if bypass[register] > ready:
                    ready = bypass[register]

            if kind == COMPUTE:
                start = done = book(ready, pipeline, ports, interval, latency)
                heapreplace(queue, start + 1)
                if start + result_delay > last_result:
                    last_result = start + result_delay
            elif kind == LOAD:
                reservation = reservations[access] if access >= 0 else PLAIN_LOAD
                start = access_ports.load(ready, reservation, mode != "indexed")
                done = start + reservation.extra_cycles
                heapreplace(queue, start + 1)
            elif kind == STORE:
                ready += to_store
                start = done = access_ports.store(ready, reservations[access] if access >= 0 else PLAIN_STORE, latency)
                heapreplace(queue, start + 1)
            elif kind == BARRIER:
                start = done = access_ports.barrier(ready, mode, latency, interval)
            else:
                start = done = ready

            for register in writes:
                fast[register] = done + result_delay
                slow[register] = done + slow_result_delay
            while frees:
                frees -= 1
                heappush(free, start + release)
            if events is not None:
                events.append(ScheduledOp(operation, placed, now, stall, ready, start))
        self._now, self._slots, self._last_result = now, slots, last_result

    def _trim_tables(self, now: int) -> None:
        self._execution_ports.forget_before(now)
        self.access_ports.forget_before(now)
        self._next_trim = now + _TRIM_INTERVAL


def _content(trips: _Trips) -> Hashable:
    """Equal for equal trips of different functions. The loops inside a lap have no laps of their own."""
    return tuple(
        tuple(
            (tuple(node.block.operations), node.reservations) if isinstance(node, PlacedBlock) else _content(node.trips)
            for node in trip
        )
        for trip in trips
    )


def _operations(trips: _Trips) -> int:
    nodes = (node for trip in trips for node in trip)
    return sum(
        len(node.block.operations) if isinstance(node, PlacedBlock) else _operations(node.trips) for node in nodes
    )
