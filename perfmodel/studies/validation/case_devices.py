"""The devices that a case file names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from perfmodel.cpp.operators.architectures import ARCHITECTURES
from perfmodel.model.device import DEFAULT_DEVICE, Device, device_names, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.validation.fields import Case, amount, given, text

MOST_CORES = 1024


class LacksDevice(InputError):
    """The case was measured on a chip that has no device file."""


def chip_of(device: Device) -> str:
    known = ARCHITECTURES.get(device.architecture)
    return known.soc if known else f"architecture {device.architecture}"


def device_called(name: str, descriptions: Case) -> Device:
    """A description that says what it `extends` outranks a built-in device of the same name."""
    described = descriptions.get(name)
    if isinstance(described, Mapping) and described.get("extends") is not None:
        parent = text(described["extends"], f"devices.{name}.extends").lower()
        if parent not in device_names():
            raise LacksDevice(f"perfmodel has no device {parent}")
        return _variant(name, load_device(parent), described)
    built_in = DEFAULT_DEVICE if name == "950" else name.lower()  # A bare 950 does not state its variant.
    if built_in in device_names():
        return load_device(built_in)
    if isinstance(described, Mapping):
        return _variant(name, load_device(DEFAULT_DEVICE), described)
    raise InputError(f"{unknown_name('device', name, device_names())}; or give a file with --device")


def _variant(name: str, base: Device, described: Case) -> Device:
    """`base` with another core count, clock, HBM rate and size of L2."""
    what = f"devices.{name}"
    cores = whole_number(f"{what}.vector_cores", given(described, "vector_cores", base.chip.cores), 1, MOST_CORES)
    clock = amount(given(described, "clock_mhz", base.chip.clock_mhz), f"{what}.clock_mhz")
    usual = base.memory.hbm_rate * base.chip.clock_mhz / 1e6
    terabytes = amount(given(described, "hbm_tb_s", usual), f"{what}.hbm_tb_s")
    l2_bytes = round(amount(given(described, "l2_mib", base.memory.l2_bytes / 2**20), f"{what}.l2_mib") * 2**20)
    if not (clock and terabytes and l2_bytes):
        raise InputError(f"{what} needs a clock_mhz, an hbm_tb_s and an l2_mib above zero")
    chip = replace(base.chip, cores=cores, clock_mhz=clock)
    hbm_rate = base.memory.hbm_rate if (terabytes, clock) == (usual, base.chip.clock_mhz) else terabytes * 1e6 / clock
    memory = replace(base.memory, hbm_rate=hbm_rate, l2_bytes=l2_bytes)
    if (name.lower(), chip, memory) == (base.name, base.chip, base.memory):
        return base
    return replace(base, name=name, chip=chip, memory=memory)
