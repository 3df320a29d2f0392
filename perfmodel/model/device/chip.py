"""The figures that describe a device. Each class is one table of a device file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodel.model.device.figures import positive
from perfmodel.model.device.repeat_unit import RepeatUnit
from perfmodel.model.device.simt import Simt
from perfmodel.model.device.system import Accuracy, Copies, Launch, Memory, NdDma, Scalar, Sync
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.pipes import LANGUAGE_PIPES, Pipe, Space


class Figure(NamedTuple):
    """A number from a device file, with where it came from."""

    value: float
    unit: str
    basis: str
    source: str
    prior: float | None = None
    """For a fitted figure: what it would be taken for without any measured case. A fit pulls it towards this."""


@dataclass(frozen=True, kw_only=True)
class Chip:
    cores: int = positive()
    clock_mhz: float = positive()
    ub_bytes: int = positive()
    """The UB that is not reserved."""
    gm_bytes: int = positive()
    ub_library_bytes: int
    """Reserved above `ub_bytes`, as scratch space for some of the vendor's calls."""
    ub_stack_bytes: int
    """Reserved at the top of UB, for the registers that vector functions spill."""

    @property
    def ub_total_bytes(self) -> int:
        return self.ub_bytes + self.ub_library_bytes + self.ub_stack_bytes


@dataclass(frozen=True, eq=False)
class Device:
    name: str
    description: str
    chip: Chip
    spaces: Mapping[str, Space]
    pipes: tuple[Pipe, ...]
    memory: Memory
    copies: Copies
    nd_dma: NdDma
    scalar: Scalar
    simt: Simt
    sync: Sync
    launch: Launch
    vector: VectorUnit
    repeat_unit: RepeatUnit
    accuracy: Accuracy
    calls: Mapping[str, Mapping[str, str]]
    """The types that each tensor-level call accepts, separated by spaces: `calls["add"]["level2"]`."""
    architecture: str = "3510"
    """The `__NPU_ARCH__` that C++ kernels are compiled for."""
    caveat: str = ""
    """Repeated as a warning in every result."""
    figures: Mapping[str, Figure] = field(default_factory=dict, repr=False)
    """Provenance by dotted key: `figures["memory.hbm_rate"]`."""

    def __post_init__(self) -> None:
        if tuple(pipe.name for pipe in self.pipes[: len(LANGUAGE_PIPES)]) != LANGUAGE_PIPES:
            raise InputError(f"pipes must start with {', '.join(LANGUAGE_PIPES)}")
        for pipe in self.pipes:
            for space in {pipe.source, pipe.target} - self.spaces.keys():
                raise unknown_name(f"space of pipes.{pipe.name}", space, self.spaces)

    def stores_to_gm(self, pipe: int) -> bool:
        return self.spaces[self.pipes[pipe].target].is_shared

    @property
    def dealing_cycles(self) -> float:
        """The least time in which every core can be given another block."""
        return self.chip.cores * self.launch.cycles_per_core

    def microseconds(self, cycles: float) -> float:
        return cycles / self.chip.clock_mhz
