"""The state of the core that a kernel is running on."""

from __future__ import annotations

import operator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from perfmodel.ascendc.stream import Stream, describe_flag
from perfmodel.device import Device
from perfmodel.dtypes import DType
from perfmodel.errors import Finding, InputError, KernelError, fault
from perfmodel.program import Buffer, GlobalArray
from perfmodel.source import here
from perfmodel.symbolic import Symbolic

if TYPE_CHECKING:
    from perfmodel.ascendc.allocation import TPipe
    from perfmodel.ascendc.tracing import Tracing

MOST_COMMANDS = 2_000_000
"""The default limit on one core's commands."""

GLOBAL_SATURATION, CAST_WRAPS, INTEGERS_SATURATE, FP8_KEEPS_NAN, FLOATS_OVERFLOW = 60, 59, 53, 50, 48
"""Bits of the control register."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all cores of a launch share."""

    device: Device
    cores: int
    saturate: bool = False
    tiling_key: int = 0
    max_commands: int = MOST_COMMANDS
    buffer_names: dict[tuple[Any, ...], str | None] = field(default_factory=dict)


class Core:
    """Subclasses supply what needs real data or the other cores."""

    def __init__(self, setup: Setup, index: Any) -> None:
        self.setup, self.index = setup, index
        self.stream = Stream(setup.max_commands)
        self.issue = self.stream.issue
        self.buffers: list[Buffer] = []
        self.pipe: TPipe | None = None
        self.tracing: Tracing | None = None
        self.control = 0 if setup.saturate else 1 << FLOATS_OVERFLOW
        self.reset_modes()

    def reset_modes(self) -> None:
        self.control = self.control & 1 << FLOATS_OVERFLOW | 1 << GLOBAL_SATURATION
        self.vector_mask = (1 << 128) - 1
        self.counter_mode_site: str | None = None
        self.atomic: tuple[str, str] | None = None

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
        if self.pipe is not None:
            self.pipe.report_leftovers()
        left: dict[str, list[str]] = {}
        for flag, sets in self.stream.raised.items():
            for command in (command for command in sets if command.name == "set_flag"):
                left.setdefault(command.site, []).append(describe_flag(flag))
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
        raise unsupported("a vector function can hold only register-level calls")
    return core


def unsupported(message: str) -> KernelError:
    return fault("unsupported", message, here())


def field_value(name: str, value: Any, bits: int, lowest: int = 0) -> int:
    """A value for a hardware field of `bits` bits."""
    number = operator.index(value)
    if not lowest <= number < 1 << bits:
        message = (
            f"{name} is {number:,}, outside its {bits}-bit field ({lowest:,} to {(1 << bits) - 1:,}): "
            f"the device would use {number % (1 << bits):,}. "
            + ("Check how it is computed" if number < 0 or name.endswith("id") else "Split the call")
        )
        raise fault("field_overflow", message, here())
    return number


def offset_value(value: Any) -> Any:
    """A whole number for GM addressing, which may stay different from core to core."""
    if type(value) is int:
        return value
    return value.combine(operator.index, (value,)) if isinstance(value, Symbolic) else operator.index(value)


def operand_bits(dtype: DType, value: Any) -> Any:
    """A scalar as one of a command's operands: its bits in a signed 64-bit word."""
    if isinstance(value, Symbolic):
        return value.combine(lambda number: operand_bits(dtype, number), (value,))
    bits = dtype.bits_of(value)
    return bits - (bits >> 63 << 64)
