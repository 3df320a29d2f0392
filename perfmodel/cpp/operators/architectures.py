"""What operators' builds and host code call a device, and the figures that host code can ask of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfmodel.model.device import Device
from perfmodel.model.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The same for all cards of one chip. The figures are from the vendor's platform files and asc-devkit."""

    soc: str
    """Its short name. Definitions and build files write it in lower case."""
    other_soc_names: tuple[str, ...] = ()
    number: int
    folders: tuple[str, ...]
    """Where operators keep their sources for it."""
    device: str
    """The built-in device that stands for it."""
    vector_cores_per_cube: int
    library_workspace_bytes: int
    """Ascend C keeps this much at the front of every workspace."""
    local_memory_kept: int
    """What Ascend C takes off the sizes of UB and L1 before it tells them to a tiling."""
    core_figures: Mapping[str, int]

    def is_named(self, compute_unit: str) -> bool:
        """Build files name the chip, or one of its cards, such as `Ascend950PR_9599`."""
        return compute_unit.lower().startswith((self.soc.lower(), *self.other_soc_names))


ASCEND_950 = Architecture(
    soc="Ascend950",
    other_soc_names=("ascend910_95",),
    number=3510,
    folders=("arch35",),
    device="950pr",
    vector_cores_per_cube=2,
    library_workspace_bytes=16 << 20,
    local_memory_kept=0,
    core_figures={
        "l0_a_size": 64 << 10,
        "l0_b_size": 64 << 10,
        "l0_c_size": 256 << 10,
        "l1_size": 512 << 10,
        "ubblock_size": 32,
        "vector_reg_width": 256,
    },
)

ASCEND_910B = Architecture(
    soc="Ascend910B",
    number=2201,
    folders=("arch22", "arch32"),
    device="910b",
    vector_cores_per_cube=2,
    library_workspace_bytes=16 << 20,
    local_memory_kept=256,
    core_figures={**ASCEND_950.core_figures, "l0_c_size": 128 << 10, "vector_reg_width": 0},
)

ARCHITECTURES = {str(each.number): each for each in (ASCEND_950, ASCEND_910B)}


def architecture_of(device: Device) -> Architecture:
    if device.architecture not in ARCHITECTURES:
        raise InputError(f"operators' folders cannot be built for {device.name}, whose host platform is not modelled")
    return ARCHITECTURES[device.architecture]


def devices_for(socs: Sequence[str]) -> list[str]:
    """A built-in device for each modelled chip among those that a definition names. The default comes first."""
    return [each.device for each in ARCHITECTURES.values() if any(map(each.is_named, socs))]


def platform_figures(device: Device) -> dict[str, dict[str, object]]:
    """By the sections and keys of the vendor's platform files. The section `library` is ours."""
    architecture = architecture_of(device)
    cube_cores = max(device.chip.cores // architecture.vector_cores_per_cube, 1)
    return {
        "version": {
            "SoC_version": architecture.soc,
            "Short_SoC_version": architecture.soc,
            "NpuArch": architecture.number,
        },
        "SoCInfo": {
            "ai_core_cnt": cube_cores,
            "cube_core_cnt": cube_cores,
            "vector_core_cnt": device.chip.cores,
            "core_type_list": "CubeCore,VectorCore",
            "cube_vector_combine": "split",
            "l2_size": device.memory.l2_bytes,
            "memory_size": device.chip.gm_bytes,
        },
        "AICoreSpec": {
            **architecture.core_figures,
            "ub_size": device.chip.ub_bytes,
            "cube_freq": round(device.chip.clock_mhz),
        },
        "library": {
            "workspace_size": architecture.library_workspace_bytes,
            "local_memory_kept": architecture.local_memory_kept,
        },
    }
