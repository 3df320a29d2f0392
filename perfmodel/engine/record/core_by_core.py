"""Runs a kernel for one core after another. A core that reaches `sync_all` is suspended until all have."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import copy_context
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from perfmodel.engine.checks.undefined import scalar_read_finding, unwritten_read_finding
from perfmodel.engine.native.context import RAGGED_TAGS
from perfmodel.engine.record.backlog import Backlog, known
from perfmodel.engine.record.core import Core, Setup, running
from perfmodel.engine.record.own_arguments import own_arguments
from perfmodel.engine.record.polling import Polling
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.values import Unknown, element
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.programs import can_track_without_data, open_result_warnings
from perfmodel.model.dtypes import Array, DType
from perfmodel.model.errors import InputError, KernelError, fault, ranges
from perfmodel.model.program import GlobalArray


class _OneCore(Core):
    """Its commands wait for the replay, unless the kernel reads a value or meets the other cores first."""

    def __init__(self, setup: Setup, index: int, gm: GlobalMemory, stored: set[int]) -> None:
        super().__init__(setup, index)
        self.gm = gm
        self._stored = stored
        """The arrays that any core is known to have stored to, shared by them all."""
        self.memory: CoreMemory | None = None
        self.waiting_at: str | None = None
        """The line of the `sync_all` at which it is suspended."""
        self._polling = Polling(self.stream)
        self._backlog = Backlog(self.stream)
        # Without data, undefined bytes are followed on the first core alone.
        self._replays = gm.has_data or index == 0

    def catch_up(self) -> CoreMemory | None:
        commands, operands = self._backlog.take()
        self._replays = self._replays and (self.gm.has_data or can_track_without_data(commands))
        if not self._replays:
            return None
        if self.memory is None:
            self.memory = CoreMemory(self.setup.device.chip.ub_total_bytes, tracking=True)
        self.memory.run(write_script(commands, self.gm, tracking=True), np.array(operands, np.int64), self.buffers)
        return self.memory

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        self.check_not_held_back(address, dtype.size)
        self._take_turns((site, address))
        is_up_to_date = self.memory and self._replays and self._backlog.leaves_alone(address, dtype.size)
        memory = self.memory if is_up_to_date else self.catch_up()
        if memory is not None and memory.tags is not None:
            self._check_defined(memory.tags[0], address, dtype, site)
        return element(memory.ub[0], address, dtype) if memory and self.gm.has_data else Unknown(site)

    def read_gm(self, array: GlobalArray, offset: int, dtype: DType, site: str) -> Any:
        if array.writable:
            self._take_turns((site, array.index, offset))
        self._stored |= self._backlog.newly_stored()
        may_have_changed = any(self.gm.arrays[index].overlaps(array) for index in self._stored)
        if array.data is None or (may_have_changed and not self.gm.has_data):
            return Unknown(site)
        if may_have_changed:
            self.catch_up()
            if self.gm.taint(array)[0]:
                self._check_defined(self.gm.tags(array), offset, dtype, site)
        if array.starts_undefined and not self.gm.history(array)[offset : offset + dtype.size].all():
            raise KernelError([unwritten_read_finding(array, offset, site)])
        return element(array.data, offset, dtype)

    def _take_turns(self, place: Hashable) -> None:
        if self.setup.cores > 1 and self._polling.is_at(place):
            self._suspend()

    def _suspend(self) -> None:
        self._stored |= self._backlog.newly_stored()
        self.catch_up()
        scheduler = getcurrent().parent
        assert scheduler is not None
        scheduler.switch()

    def _check_defined(self, tags: Array, offset: int, dtype: DType, site: str) -> None:
        # Scalar code picks single bits out of a mask, so the undefined end of a ragged byte is no fault.
        if (tag := max(tags.data[offset : offset + dtype.size])) >= RAGGED_TAGS.stop:
            finding = scalar_read_finding(tag, site, self.buffers, self.stream.commands, self.gm)
            if finding.severity == "fault":
                raise KernelError([finding])
            self.stream.findings.append(finding)

    def meet_other_cores(self, site: str) -> None:
        self.waiting_at = site
        self._suspend()
        self.waiting_at = None


def record_core_by_core(
    kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory, progress: Heartbeat
) -> Recording:
    recording = Recording()

    def run(core: _OneCore) -> None:
        running.set(core)
        try:
            kernel(*own_arguments(args))
            core.finish()
            if core.memory is not None:
                core.catch_up()
                recording.replayed.add(core.index)
                core.stream.findings += open_result_warnings(core.memory, core.stream.commands, gm)
            program = recording.add(core, [core.index], np.array([known(core.stream.operands)], np.int64))
            program.add_index_logs(core.memory.index_logs if core.memory else {})
        except Exception as error:
            if not isinstance(error, KernelError):
                error.add_note(f"raised by the kernel on core {core.index}")
            if isinstance(error, InputError | MemoryError):
                raise
            recording.stop(core, [core.index], error)
        finally:
            core.memory = None
            progress.finished += 1

    stored: set[int] = set()
    tasks = {_OneCore(setup, index, gm, stored): greenlet(run) for index in range(setup.cores)}
    for task in tasks.values():
        task.gr_context = copy_context()
    ready = list(tasks)
    while ready:
        for core in ready:
            progress.core = core
            tasks[core].switch(core)
        tasks = {core: task for core, task in tasks.items() if not task.dead}
        ready = [core for core in tasks if core.waiting_at is None] or list(tasks if len(tasks) == setup.cores else ())
    absent, was_stopped = sorted(set(range(setup.cores)) - {core.index for core in tasks}), recording.is_stopped
    for core, task in tasks.items():
        message = f"waits in sync_all for core(s) {ranges(absent)}, which end without it; every core must reach it"
        recording.stop(core, [core.index], None if was_stopped else fault("deadlock", message, core.waiting_at))
        task.throw()
    recording.raise_if_stopped()
    return recording
