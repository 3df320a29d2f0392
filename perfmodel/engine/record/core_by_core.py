"""Runs a kernel for one core after another. A core that has to wait for others is suspended while they run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import copy_context
from typing import Any, cast

import numpy as np
from greenlet import getcurrent, greenlet

from perfmodel.engine.checks.undefined import scalar_read_finding, unwritten_read_finding
from perfmodel.engine.native.context import RAGGED_TAGS
from perfmodel.engine.record.backlog import Backlog, known
from perfmodel.engine.record.core import Core, Setup, running
from perfmodel.engine.record.exchange import Exchange
from perfmodel.engine.record.linking import link_cores
from perfmodel.engine.record.own_arguments import own_arguments
from perfmodel.engine.record.polling import Polling, may_set_flag
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.values import Unknown, element
from perfmodel.engine.record.waiting_loops import WaitingLoop, waiting_loop_here
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.programs import can_track_without_data, open_result_warnings
from perfmodel.model.dtypes import Array, DType
from perfmodel.model.errors import InputError, KernelError, fault, on_cores, ranges
from perfmodel.model.handovers import CoreWait
from perfmodel.model.pipes import S
from perfmodel.model.program import GlobalArray, Program


class _OneCore(Core):
    """Its commands wait for the replay, unless the kernel reads a value or other cores need them first."""

    def __init__(self, setup: Setup, index: int, gm: GlobalMemory, stored: set[int], exchange: Exchange) -> None:
        super().__init__(setup, index)
        self.gm, self.cores, self._exchange = gm, [index], exchange
        self._stored = stored
        """The arrays that any core is known to have stored to, shared by them all."""
        self.memory: CoreMemory | None = None
        self.commands_run = self.operands_run = 0
        self.waiting_at: str | None = None
        """The line of the `sync_all` at which it is suspended."""
        self.is_held = False
        """Its commands cannot run until other cores have."""
        self.loops: dict[str, WaitingLoop | None] = {}
        """For the line of each read so far, the waiting loop whose end it decides."""
        self.error: KernelError | None = None
        """From the replay of its commands, which may have run while it was suspended."""
        self._polling = Polling(self.stream)
        self._backlog = Backlog(self.stream)
        # Without data, undefined bytes are followed on the first core alone.
        self._replays = gm.has_data or index == 0

    def operand_rows(self, first: int, count: int) -> Array:
        return np.array([known(self.stream.operands[first : first + count])], np.int64)

    def run_commands(self, end: int) -> None:
        commands, operands = self._backlog.take(end)
        self.commands_run, self.operands_run = end, self.operands_run + len(operands)
        if self.gm.has_data:
            self._stored |= self._backlog.newly_stored()
        self._replays = self._replays and (self.gm.has_data or can_track_without_data(commands))
        if self._replays:
            self.memory = self.memory or CoreMemory(self.setup.device.chip.ub_total_bytes, tracking=True)
            script = write_script(commands, self.gm, tracking=True)
            try:
                self.memory.run(script, np.array(operands, np.int64), self.buffers)
            except KernelError as error:
                self.fail(error)

    def fail(self, error: KernelError) -> None:
        self.error, self._replays = self.error or error, False

    def catch_up(self) -> None:
        while not (self._exchange.catch_up(self) or self.error):
            self.is_held = True
            self._suspend()
        self.is_held = False
        if self.error:
            raise self.error

    def may_yet_set_flag(self) -> bool:
        return any(map(may_set_flag, self.stream.commands[self.commands_run :]))

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        self.check_not_held_back(address, dtype.size)
        self._take_turns(site, address)
        if not (self.memory and self._replays and self._backlog.leaves_alone(address, dtype.size)):
            self.catch_up()
        memory = self.memory if self._replays else None
        if memory is not None and memory.tags is not None:
            self._check_defined(memory.tags[0], address, dtype, site)
        return element(memory.ub[0], address, dtype) if memory and self.gm.has_data else Unknown(site)

    def read_gm(self, array: GlobalArray, offset: int, dtype: DType, site: str) -> Any:
        if array.writable:
            self._take_turns(site, (array.index, offset))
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
        if array.writable and self.setup.cores > 1:
            self._exchange.note_reads(self)
        return element(array.data, offset, dtype)

    def update_atomically(self, site: str, place: Hashable) -> Any:
        self._take_turns(site, place)
        self.catch_up()
        if not self._exchange.was_idle(self):
            self._suspend()  # Otherwise one core would draw all the tickets of a shared counter.
        return self._exchange.found[self.index]

    def _take_turns(self, site: str, place: Hashable) -> None:
        if self.setup.cores == 1:
            return
        if site not in self.loops:
            self.loops[site] = waiting_loop_here()
        loop = self.loops[site]
        if (loop or site in self._exchange.log.spun_at) and self._polling.has_new_flag(self.commands_run):
            self._suspend(still_counts_reads=True)
        if loop:  # A loop over many flags copies each to the same place, so the last GM offset tells them apart.
            place = place, *known(self.stream.operands[-1:])
        trip = self._polling.spin_at((site, place), in_waiting_loop=loop is not None)
        if trip and self._exchange.put_to_sleep(self, trip, site, loop):
            self._suspend()

    def _suspend(self, *, still_counts_reads: bool = False) -> None:
        self._stored |= self._backlog.newly_stored()
        scheduler = getcurrent().parent
        assert scheduler is not None
        scheduler.switch()
        if not still_counts_reads:
            self._polling.start_again()

    def _check_defined(self, tags: Array, offset: int, dtype: DType, site: str) -> None:
        # Scalar code picks single bits out of a mask, so the undefined end of a ragged byte is no fault.
        if (tag := max(tags.data[offset : offset + dtype.size])) >= RAGGED_TAGS.stop:
            finding = scalar_read_finding(tag, site, self.buffers, self.stream.commands, self.gm)
            if finding.severity == "fault":
                raise KernelError([finding])
            self.stream.findings.append(finding)

    def meet_other_cores(self, site: str) -> None:
        self.waiting_at = site
        self._exchange.catch_up(self)
        self._suspend()  # The last core to arrive waits too, so that they go on in the order of their indices.
        self.catch_up()
        self.waiting_at = None

    def hand_over(self) -> None:
        super().hand_over()
        # A wait on another pipe does not hold the scalar unit, which may go on to give a signal.
        last = self.stream.commands[-1] if self.stream.commands else None
        if type(last) is not CoreWait or last.pipe == S:
            self.catch_up()


class _TurnTaking:
    def __init__(self, setup: Setup, gm: GlobalMemory, progress: Heartbeat) -> None:
        self._setup, self._gm, self._progress = setup, gm, progress
        self._recording, self._exchange, stored = Recording(), Exchange(setup, gm), set[int]()
        self._cores = [_OneCore(setup, index, gm, stored, self._exchange) for index in range(setup.cores)]
        self._exchange.participants += self._cores
        self._deferred: dict[_OneCore, Program] = {}
        """Cores that have ended, and whose remaining commands run only when others need them, or at the end."""

    def record(self, kernel: Callable[..., Any], args: Sequence[Any]) -> Recording:
        tasks = {core: greenlet(lambda core: self._run(kernel, args, core)) for core in self._cores}
        for task in tasks.values():
            task.gr_context = copy_context()
        has_run = True
        while tasks and self._exchange.end_round(has_run=has_run, gives_up=self._recording.is_stopped):
            has_run = False
            for core, task in list(tasks.items()):
                if self._exchange.may_run(core):
                    self._progress.core, before = core, (core.stream.issued, core.commands_run)
                    task.switch(core)
                    has_run |= task.dead or not core.is_held or before != (core.stream.issued, core.commands_run)
                if task.dead:
                    del tasks[core]
                elif core.stream.commands:
                    self._progress.suspended_at = core.stream.commands[-1].site
        self._stop_waiting(tasks)
        self._finish_replays()
        loops = {site: loop for core in self._cores for site, loop in core.loops.items() if loop}
        link_cores(self._recording, self._exchange.log, self._setup, self._gm.arrays, loops.get if loops else None)
        self._recording.raise_if_stopped()
        return self._recording

    def _run(self, kernel: Callable[..., Any], args: Sequence[Any], core: _OneCore) -> None:
        running.set(core)
        try:
            kernel(*own_arguments(args))
            core.finish()
            is_deferred = not core.hands_over and (not core.commands_run or core.may_yet_set_flag())
            if not is_deferred:
                core.catch_up()
            operands = core.operand_rows(0, len(core.stream.operands))
            program = self._recording.add(core, core.cores, operands)
            if is_deferred:
                self._deferred[core] = program
            else:
                self._take_results(core, program)
            # Another core may still need its stores. These two forms of its commands take far less memory.
            core.stream.commands, core.stream.operands = program.commands, cast("list[Any]", operands[0])
        except Exception as error:
            if not isinstance(error, KernelError):
                error.add_note(f"raised by the kernel on core {core.index}")
            if isinstance(error, InputError | MemoryError):
                raise
            self._recording.stop(core, core.cores, error)
            core.fail(error if isinstance(error, KernelError) else KernelError([]))
            core.memory = None
        finally:
            self._progress.finished += 1

    def _take_results(self, core: _OneCore, program: Program) -> None:
        if memory := core.memory:
            warnings = open_result_warnings(memory.context, program.distinct, self._gm)
            self._recording.findings += [on_cores(warning, core.cores) for warning in warnings]
            self._recording.replayed.add(core.index)
            program.add_index_logs(memory.index_logs)
        core.memory = None

    def _finish_replays(self) -> None:
        for core, program in self._deferred.items():
            while core.commands_run and not self._exchange.catch_up(core):
                pass
            self._take_results(core, program)
            if core.error:
                self._recording.findings += [on_cores(finding, core.cores) for finding in core.error.findings]
                self._recording.is_stopped = True

    def _stop_waiting(self, tasks: dict[_OneCore, greenlet]) -> None:
        """Those that are left wait for ever. That is no news if a fault has stopped another core."""
        absent, was_stopped = [core.index for core in self._cores if not core.waiting_at], self._recording.is_stopped
        causes = {core: self._exchange.deadlock_of(core) for core in tasks}
        message = f"waits in sync_all for core(s) {ranges(absent)}, which end without it; every core must reach it"
        for core, task in tasks.items():
            cause = causes[core] or (None if any(causes.values()) else fault("deadlock", message, core.waiting_at))
            self._recording.stop(core, core.cores, None if was_stopped else cause)
            task.throw()


def record_core_by_core(
    kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory, progress: Heartbeat
) -> Recording:
    return _TurnTaking(setup, gm, progress).record(kernel, args)
