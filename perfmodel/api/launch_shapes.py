"""How many cores, blocks and threads a launch has."""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

from perfmodel.model.device import Device
from perfmodel.model.errors import InputError
from perfmodel.model.thread_calls import MOST_BLOCKS
from perfmodel.model.whole_numbers import whole_number

Sizes = int | tuple[int, ...]
"""A number, or one for each of up to three axes."""


class LaunchShape(NamedTuple):
    """What stands between a launch's angle brackets in C++."""

    cores: Sizes = 1
    threads: Sizes | None = None
    """For a pure SIMT kernel: the threads of a block. `cores` then gives the blocks."""
    dynamic_ub_bytes: int | None = None
    """The size of a C++ kernel's `extern __ubuf__` arrays."""
    takes_turns: bool = False
    """Whether `cores` may exceed the device's. It then counts blocks, which take turns."""

    def checked(self, device: Device) -> dict[str, Any]:
        """As the fields of a `Setup`."""
        dynamic = None if self.dynamic_ub_bytes is None else whole_number("dynamic_ub_bytes", self.dynamic_ub_bytes, 0)
        if self.threads is None:
            blocks = whole_number("cores", self.cores) if self.takes_turns else checked_cores(self.cores, device)
            return {"cores": min(blocks, device.chip.cores), "blocks": blocks, "dynamic_ub_bytes": dynamic}
        grid, threads = _three_axes("cores", self.cores), _three_axes("threads", self.threads)
        if prod(grid) > MOST_BLOCKS:
            raise InputError(f"the grid has {prod(grid):,} blocks, and can have at most {MOST_BLOCKS:,}")
        cores = min(prod(grid), device.chip.cores)
        return {"cores": cores, "grid": grid, "threads": threads, "dynamic_ub_bytes": dynamic}


def checked_cores(cores: Any, device: Device) -> int:
    if whole_number("cores", cores) > device.chip.cores:
        raise InputError(f"cores is {cores}, and device {device.name} has {device.chip.cores}")
    return int(cores)


def _three_axes(name: str, sizes: Any) -> tuple[int, ...]:
    given = list(sizes) if isinstance(sizes, tuple | list) else [sizes]
    if not 1 <= len(given) <= 3:
        raise InputError(f"{name} takes a number, or up to three of them, not {sizes!r}")
    return *(whole_number(name, size) for size in given), *[1] * (3 - len(given))
