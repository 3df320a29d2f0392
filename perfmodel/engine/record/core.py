"""The state of the core that a kernel is running on."""

from __future__ import annotations

from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from perfmodel.engine.checks.order import possible_footprint
from perfmodel.engine.checks.reserved_ub import ReservedUb, overrun_stack, reserved_ub_findings
from perfmodel.engine.checks.threads_cache import overwritten_cache
from perfmodel.engine.record.modes import Modes
from perfmodel.engine.record.stream import Stream
from perfmodel.engine.record.sync import CoreSync
from perfmodel.engine.record.ub_allocation import BufferNames, CoreUb
from perfmodel.engine.record.vector_barriers import VectorBarriers
from perfmodel.engine.record.vector_recorder import Recorder
from perfmodel.engine.source import here
from perfmodel.engine.timing.vector_unit import binding_time
from perfmodel.model.device import Device
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import Finding, InputError, KernelError, Severity, fault
from perfmodel.model.pipes import ALL_PIPES, V
from perfmodel.model.program import Barrier, Call, GlobalArray

MOST_COMMANDS = 2_000_000
"""The default limit on one core's commands."""
_MOST_TIMED_COMMANDS = 10_000


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all cores of a launch share."""

    device: Device
    cores: int
    blocks: int = 0
    """For a compiled kernel that has more than one for each core. They then take turns."""
    saturate: bool = False
    tiling_key: int = 0
    max_commands: int = MOST_COMMANDS
    auto_sync: bool = True
    lockstep: bool = True
    keep_going: bool = False
    asc_reserved_ubuf: bool = True
    vf_stack_reserved_ubuf: bool = True
    grid: tuple[int, ...] | None = None
    threads: tuple[int, ...] | None = None
    """For a pure SIMT kernel: its blocks, and the threads of each, along three axes."""
    dynamic_ub_bytes: int | None = None
    buffer_names: BufferNames = field(default_factory=dict)

    @property
    def times_start(self) -> bool:
        """Whether cores that reach `max_commands` are timed as far as they got."""
        return self.keep_going and self.max_commands <= _MOST_TIMED_COMMANDS


class Core:
    """Subclasses supply what needs real data or the other cores."""

    beyond_declared_size: Severity = "fault"
    """For an access that stays in its array, but passes the size given to `set_global_buffer`."""
    slot_as_plain_buffer: Severity = "fault"
    """For using a queue's slot that was taken and at once freed, only to learn its address."""

    def __init__(self, setup: Setup, index: Any) -> None:
        self.setup, self.index = setup, index
        self.pipes = setup.device.pipes
        self.stream = Stream(setup.max_commands, self.pipes, allows_spaced_sets=setup.device.repeat_unit.exists)
        self.issue = self.stream.issue
        self.sync = CoreSync(setup.device.sync, self.pipes, self.issue)
        self.sync.survive = self.survive
        self.ub = CoreUb(setup.device.chip, self.sync, self.stream.findings, setup.buffer_names)
        self.buffers = self.ub.buffers
        self.by_repeats = setup.device.repeat_unit.exists
        """Its tensor-level calls are instructions that work straight from UB, under the stored mask."""
        self.vector_unit = self.by_repeats, setup.device.chip.ub_total_bytes
        """All that the trace of a vector function can learn of the device."""
        self.vector_barriers = VectorBarriers(self.issue, in_order=self.pipes[V].in_order, auto_sync=setup.auto_sync)
        self.hands_over = False
        self.tracing: Recorder | None = None
        self.modes = Modes(saturate=setup.saturate)

    def warn(self, kind: str, message: str, *sites: str) -> None:
        self.stream.findings.append(Finding(kind, message, sites, "warning"))

    def survive(self, error: KernelError) -> None:
        """For a fault after which a device carries on. It stops the run, unless that is to keep going."""
        if not self.setup.keep_going:
            raise error
        self.stream.findings += error.findings

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        raise NotImplementedError

    def read_gm(self, array: GlobalArray, offset: Any, dtype: DType, site: str) -> Any:
        raise NotImplementedError

    def meet_other_cores(self, site: str) -> None:
        raise NotImplementedError

    def note_unique_trip(self) -> None:
        """The running trip of the kernel's loop does something that a later trip may do otherwise."""

    def hand_over(self) -> None:
        """It has just issued a signal to other cores, or a wait for one."""
        self.hands_over = True

    def update_atomically(self, site: str, place: Hashable) -> Any:
        """The old value for the atomic operation that it has just issued."""
        raise NotImplementedError

    def check_not_held_back(self, address: int, size: int) -> None:
        """A scalar read of UB waits for the writes before it. If a flag holds one back, that flag is never set."""
        if self.stream.is_stuck:
            writes = (span for command in self.stream.held_commands() for span in possible_footprint(command)[1])
            if any(start < address + size and address < end for start, end in writes):
                raise self.stream.deadlock()

    def start_next_block(self) -> None:
        self._end_block()
        site = self.stream.commands[-1].site if self.stream.commands else ""
        self.issue(Barrier(ALL_PIPES, site, "next block", is_implied=True, starts_block=True))
        self.sync.return_all_ids()
        self.ub.tpipe, self.modes = None, Modes(saturate=self.setup.saturate)

    def _end_block(self) -> None:
        if self.stream.is_stuck:
            raise self.stream.deadlock()
        self.stream.findings += self.modes.leftovers()
        if self.ub.tpipe is not None:
            self.ub.tpipe.report_leftovers()

    def finish(self) -> None:
        """The checks at the kernel's end."""
        self._end_block()
        self.stream.findings += self.stream.leftovers() + self.sync.leftovers()
        setup, ub = self.setup, self.ub
        reserved = ReservedUb.of(ub.chip, library=setup.asc_reserved_ubuf, stack=setup.vf_stack_reserved_ubuf)
        self.stream.findings += reserved_ub_findings(
            reserved, ub.chip, ub.buffers, self.stream.commands, ub.scratch_users, self._spills
        )
        if ub.short_stack_at:
            self.stream.findings += overrun_stack(ub.chip, self.stream.commands, ub.short_stack_at)
        cache_start = reserved.start - setup.device.simt.cache_bytes
        self.stream.findings += overwritten_cache(self.stream.commands, ub.buffers, cache_start, ub.chip.ub_total_bytes)

    def _spills(self, call: Call) -> bool:
        return binding_time(call.binding, self.setup.device.vector).spills > 0


running: ContextVar[Core] = ContextVar("core")


def current() -> Core:
    try:
        return running.get()
    except LookupError:
        raise InputError("the kernel language works only inside a kernel: start it with pm.launch") from None


def scalar_core() -> Core:
    """The current core, for a call that the scalar unit makes."""
    core = current()
    if core.tracing is not None:
        raise fault("unsupported", "a vector function can hold only register-level calls", here())
    return core
