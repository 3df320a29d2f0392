"""The state of the core that a kernel is running on."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from perfmodel.engine.record.modes import Modes
from perfmodel.engine.record.stream import Stream
from perfmodel.engine.record.vector_recorder import Recorder
from perfmodel.engine.source import here
from perfmodel.model.device import Device
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import Finding, InputError, fault
from perfmodel.model.program import Buffer, GlobalArray

MOST_COMMANDS = 2_000_000
"""The default limit on one core's commands."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all cores of a launch share."""

    device: Device
    cores: int
    saturate: bool = False
    tiling_key: int = 0
    max_commands: int = MOST_COMMANDS
    auto_sync: bool = True
    lockstep: bool = True
    buffer_names: dict[tuple[Any, ...], str | None] = field(default_factory=dict)


class PipeState(Protocol):
    """What the engine needs of a kernel's `TPipe`."""

    def reset(self) -> None: ...

    def report_leftovers(self) -> None: ...

    def take_event(self, source: int, target: int) -> int: ...

    def return_event(self, source: int, target: int, event: int) -> None: ...


class Core:
    """Subclasses supply what needs real data or the other cores."""

    def __init__(self, setup: Setup, index: Any) -> None:
        self.setup, self.index = setup, index
        self.pipes = setup.device.pipes
        self.stream = Stream(setup.max_commands, self.pipes)
        self.issue = self.stream.issue
        self.buffers: list[Buffer] = []
        self.pipe: PipeState | None = None
        self.tracing: Recorder | None = None
        self.modes = Modes(saturate=setup.saturate)

    def warn(self, kind: str, message: str, *sites: str) -> None:
        self.stream.findings.append(Finding(kind, message, sites, "warning"))

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        raise NotImplementedError

    def read_gm(self, array: GlobalArray, offset: Any, dtype: DType, site: str) -> Any:
        raise NotImplementedError

    def meet_other_cores(self, site: str) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """The checks at the kernel's end."""
        if self.stream.is_stuck:
            raise self.stream.deadlock()
        self.stream.findings += self.modes.leftovers()
        if self.pipe is not None:
            self.pipe.report_leftovers()
        left: dict[str, list[str]] = {}
        for flag, sets in self.stream.raised.items():
            for command in (command for command in sets if command.name == "set_flag"):
                left.setdefault(command.site, []).append(self.stream.describe_flag(flag))
        for site, flags in left.items():
            first, *others = dict.fromkeys(flags)
            also = f", and so for {', '.join(others)}" if others else ""
            message = f"{first} is still set when the kernel ends; add its wait_flag{also}"
            self.stream.findings.append(Finding("queue_misuse", message, (site,), count=len(flags)))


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
