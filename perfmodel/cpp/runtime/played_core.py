"""What the numbers in a log stand for on the cores that are being played."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, cast

from perfmodel.cpp.runtime.entry_arguments import StartingMemory
from perfmodel.cpp.runtime.machine import Machine
from perfmodel.cpp.runtime.scope_registers import ScopeRegisters
from perfmodel.engine.record.core import Core, Setup, running
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.program import GlobalArray


class SharedByCores(Protocol):
    setup: Setup
    gm: GlobalMemory
    gm_tables: dict[int, GlobalArray]
    start: StartingMemory
    machine: Machine

    def origin_of(self, mark: int) -> str:
        """The line that read a value which is unknown."""


class PlayedCore(Core):
    def __init__(self, shared: SharedByCores, index: Any) -> None:
        super().__init__(shared.setup, index)
        self.shared, self.ub_bytes = shared, shared.setup.device.chip.ub_total_bytes
        self.tensors: list[Any] = [None]
        """By their ids. In a vector scope, these are its pointers."""
        self.objects: list[Any] = [None]
        self.registers = ScopeRegisters()
        self.scope_scalars: tuple[Any, ...] = ()
        self.printed: list[Any] = []


played_core = cast("Callable[[], PlayedCore]", running.get)
