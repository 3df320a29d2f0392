"""When the handovers between cores complete."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import simpy

from perfmodel.model.device import Device
from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.timeline import CoreGroup, LastSignal, PipeOperation


class HandoverTimes:
    """A handover is complete when its last signal has arrived. No figure for any of these delays is published."""

    def __init__(self, env: simpy.Environment, device: Device, groups: Iterable[CoreGroup]) -> None:
        self._load_latency = device.copies.load_hit_latency
        self._delays = dict.fromkeys(Means, device.sync.flag_store_cycles)
        self._delays |= {Means.HARDWARE_FLAG: device.launch.sync_all_cycles, Means.COPY: 0, Means.ATOMIC: 0}
        self._missing = Counter(_signal(group, each).handover for group in groups for each in group.schedule.signals)
        self._complete = {handover: env.event() for handover in self._missing}
        self.last_signals: dict[int, LastSignal] = {}

    def fire(self, group: CoreGroup, operation: PipeOperation, time: float) -> None:
        signal = _signal(group, operation)
        arrival, last = time + self._delays[signal.means], self.last_signals.get(signal.handover)
        if last is None or arrival > last.arrival:
            last = self.last_signals[signal.handover] = LastSignal(group, operation, arrival)
        self._missing[signal.handover] -= 1
        if not self._missing[signal.handover]:
            self._complete[signal.handover].succeed(last.arrival)

    def completion(self, wait: CoreWait) -> simpy.Event:
        """An event whose value is the time at which the last signal arrives."""
        return self._complete[wait.handover]

    def time_to_notice(self, wait: CoreWait) -> float:
        return self._load_latency * wait.after_copy


def _signal(group: CoreGroup, operation: PipeOperation) -> CoreSignal:
    command = group.schedule.program.commands[operation.command]
    assert type(command) is CoreSignal
    return command
