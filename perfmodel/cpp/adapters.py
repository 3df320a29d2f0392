"""What the headers need of Python where a C++ call does not fit a call of the kernel language as it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from perfmodel import ascendc as ac
from perfmodel.ascendc import uncached
from perfmodel.ascendc.arguments import unsupported
from perfmodel.engine.record.core import current

_TO_WHOLE_NUMBER: dict[ac.RoundMode, Callable[[float], Any]] = {
    ac.RoundMode.CAST_RINT: np.rint,
    ac.RoundMode.CAST_FLOOR: np.floor,
    ac.RoundMode.CAST_CEIL: np.ceil,
    ac.RoundMode.CAST_TRUNC: np.trunc,
    ac.RoundMode.CAST_ROUND: lambda number: np.trunc(number + np.copysign(0.5, number)),
}


def event_between(source: ac.PipeID, target: ac.PipeID) -> ac.HardEvent:
    name = f"{source.name.removeprefix('PIPE_')}_{target.name.removeprefix('PIPE_')}"
    if name not in ac.HardEvent.__members__:
        raise unsupported(f"there is no flag from {source.name} to {target.name}")
    return ac.HardEvent[name]


def tensor_at(name: str | None, dtype: ac.DType, position: ac.TPosition, address: int, size: int) -> ac.LocalTensor:
    """A tensor at a fixed address, which findings call by the C++ variable's name."""
    buffers, chip = current().buffers, current().ub.chip
    known = len(buffers)
    # Libraries give a size in bytes here, and put it right with SetBufferLen. An access past UB is still a fault.
    if address + size <= chip.ub_bytes and address + size * dtype.size > chip.ub_total_bytes:
        size = (chip.ub_bytes - address) // dtype.size
    tensor = ac.LocalTensor(dtype, position, address, size)
    if len(buffers) > known:
        buffers[-1] = buffers[-1]._replace(name=name or f"tensor at {address}")
    return tensor


def report_outside_window(element: ac.GlobalTensor) -> None:
    element.locate("an access by index", element.dtype.size, writes=False)


def scalar_cast(value: Any, source: ac.DType, result: ac.DType, mode: ac.RoundMode) -> float:
    """The scalar unit's two conversions: f32 to i32, which saturates, and f32 to f16, which rounds to odd."""
    number = float(value)
    if (source, result) == (ac.float32, ac.int32) and mode in _TO_WHOLE_NUMBER:
        return float(np.clip(np.nan_to_num(_TO_WHOLE_NUMBER[mode](number)), -(2**31), 2**31 - 1))
    if (source, result, mode) == (ac.float32, ac.float16, ac.RoundMode.CAST_ODD):
        bits, nearest = result.bits_of(number), float(result(number))
        if nearest != number and np.isfinite(number):
            bits = bits - (abs(nearest) > abs(number)) | 1
        return float(np.uint16(bits).view(np.float16))
    raise unsupported(f"the scalar unit has no cast from {source} to {result} by {mode.name}")


def bypass_data_cache(is_bypassed: bool) -> None:
    """For the scalar accesses to GM that follow."""
    current().modes.bypasses_data_cache = is_bypassed


def atomic(operation: str, address: ac.GlobalAddress, *values: Any, is_heeded: bool) -> Any:
    return uncached.atomic(operation, address, *values, is_heeded=is_heeded)
