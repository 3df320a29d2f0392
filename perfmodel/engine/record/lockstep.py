"""Runs a kernel once for all cores that take the same path through it.

The block index is a `PerCore` number. When the kernel branches on it, the cores that disagree with the first
are set aside for another run. The commands are exactly those of running core by core, provided that the kernel changes
nothing outside itself and reads no value that it stored. Both are checked as it runs, and if either fails, the attempt
is undone and dropped.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from perfmodel.engine.record.backlog import Backlog, known
from perfmodel.engine.record.core import Core, Setup, running
from perfmodel.engine.record.global_reads import Opaque
from perfmodel.engine.record.lookahead import LeftLockstep, Lookahead, Reads
from perfmodel.engine.record.own_arguments import own_arguments
from perfmodel.engine.record.per_core import LockstepGroup, PerCore, operand_table
from perfmodel.engine.record.per_trip import concrete_trip
from perfmodel.engine.record.polling import Polling
from perfmodel.engine.record.purity import Snapshot
from perfmodel.engine.record.ranges import repeating, with_per_core_range
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.repeated_trips import TripRepeater
from perfmodel.engine.record.values import Unknown, element
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import KernelError
from perfmodel.model.program import GlobalArray, stored_arrays
from perfmodel.model.symbolic import apply


class _Shared(NamedTuple):
    """What all groups of a launch rest on."""

    reads: Reads
    outside: Snapshot

    def check_unchanged(self) -> None:
        if changed := self.outside.changed():
            raise LeftLockstep(f"it changes {changed}, which other cores would see")


class _RunEveryTrip(Exception):
    """Something went wrong after a loop's variable had stood for many trips. It should be met with plain numbers."""


class _Cores(Core):
    def __init__(self, setup: Setup, group: LockstepGroup, shared: _Shared) -> None:
        super().__init__(setup, group.spread(group.cores))
        self._group, self._shared, self._reads, self._backlog = group, shared, shared.reads, Backlog(self.stream)
        self.lookahead: Lookahead | None = None
        self._polling = Polling(self.stream, even_between_work=False)
        self.repeater = TripRepeater(self, self._state_of_reads, shared.check_unchanged)

    def _state_of_reads(self) -> tuple[object, ...]:
        return self._group, self._shared, self._reads, self._backlog, self._polling, self.lookahead

    def note_unique_trip(self) -> None:
        self.repeater.close_horizon()

    def _check_for_polling(self, site: str, place: Any) -> None:
        """The flag that it waits for may be set by the cores of another group."""
        if len(self._group.cores) < self.setup.cores and self._polling.spin_at(
            (site, place.values()[0] if type(place) is PerCore else place)
        ):
            raise LeftLockstep(f"it keeps reading one value at {site}, as if waiting for another core")

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        self.note_unique_trip()
        self._check_for_polling(site, address)
        self.lookahead = self.lookahead or Lookahead(self, self._group, self._reads, self._backlog)
        return self.lookahead.read(address, dtype, site)

    def read_gm(self, array: GlobalArray, offset: Any, dtype: DType, site: str) -> Any:
        self.note_unique_trip()
        data, offset = array.data, concrete_trip(offset)
        if data is None:
            return Unknown(site)
        if array.starts_undefined:
            raise LeftLockstep(f"it reads single values of '{array.name}', which other cores may write")
        if array.writable:
            self._check_for_polling(site, offset)
        self._reads.add({array.index}, self._backlog.newly_stored())
        return apply(lambda position: element(data, position, dtype), offset)

    def meet_other_cores(self, site: str) -> None:
        self._shared.check_unchanged()

    def hand_over(self) -> None:
        raise LeftLockstep("its cores wait for each other's flags")

    def update_atomically(self, site: str, place: Hashable) -> Any:
        raise LeftLockstep(f"the result of the atomic operation at {site} depends on the other cores")

    def finish(self) -> None:
        self._shared.check_unchanged()
        super().finish()


def record_in_lockstep(
    kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory, progress: Heartbeat
) -> Recording:
    """Raises `LeftLockstep`, with all that the kernel changed put back, if it must run core by core."""
    if setup.cores == 1 or not setup.lockstep:
        raise LeftLockstep("the option lockstep is off")
    if sys.gettrace() is not None:
        raise LeftLockstep("a debugger or another tracer is running")
    try:
        outside = Snapshot((kernel, *own_arguments(args)))
    except Opaque as obstacle:
        raise LeftLockstep(str(obstacle)) from None
    if outside.unwatched:
        raise LeftLockstep(f"it reaches {outside.unwatched}, which can change unseen")
    try:
        record = partial(_record, with_per_core_range(kernel), args, setup, progress)
        with suppress(_RunEveryTrip):
            return record(_Shared(Reads(gm), outside), repeats_trips=True)
        outside.restore()
        return record(_Shared(Reads(gm), outside), repeats_trips=False)
    finally:
        outside.restore()


def _record(
    kernel: Callable[..., Any],
    args: Sequence[Any],
    setup: Setup,
    progress: Heartbeat,
    shared: _Shared,
    *,
    repeats_trips: bool,
) -> Recording:
    recording, waiting = Recording(), list(range(setup.cores))
    while waiting:
        group = LockstepGroup(waiting)
        progress.core = core = _Cores(setup, group, shared)
        token, repeating_token = running.set(core), repeating.set(core.repeater if repeats_trips else None)
        try:
            kernel(*own_arguments(args))
            core.finish()
            program = recording.add(core, group.cores, operand_table(known(core.stream.operands), group.cores))
            shared.reads.add(set(), stored_arrays(program.distinct))
        except KernelError as error:
            shared.check_unchanged()
            is_runaway = error.findings[0].kind == "runaway"
            if core.repeater.has_tried and not is_runaway:
                raise _RunEveryTrip from None
            if (shared.reads.loaded or shared.reads.groups) and not is_runaway:
                raise LeftLockstep("it has a fault that may come from the values that it read") from None
            recording.stop(core, group.cores, error)
        except Exception as error:
            if core.repeater.has_tried:
                raise _RunEveryTrip from None
            # Core by core, the same error comes again with its true values and core.
            raise LeftLockstep(f"it raised {type(error).__name__} when one run stood for many cores") from None
        finally:
            running.reset(token)
            repeating.reset(repeating_token)
            core.lookahead = None
        waiting = sorted(group.left)
        progress.finished += 1
    if not recording.is_stopped and len({len(program.phase_ends) for program in recording.programs}) > 1:
        raise LeftLockstep("the cores reach different numbers of sync_all")
    recording.raise_if_stopped()
    return recording
