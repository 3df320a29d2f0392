"""The bytes of UB through which `select` passes a scalar or an address, on a chip that works by repeats."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.functions import RunTime, vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.instructions import barrier, instruction
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.record.queues import Allocation
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType
from perfmodel.model.program import describe_address

_ELEMENTS = 32


def fill_scratch(name: str, dtype: DType, value: Any) -> None:
    """Nothing keeps buffers out of these bytes, so a kernel that has data there loses it, as on the device."""
    core = scalar_core()
    start = core.setup.device.repeat_unit.scratch_address
    end = start + _ELEMENTS * dtype.size
    if any(buffer.address < end and start < buffer.end for buffer in core.buffers):
        message = (
            f"{name} overwrites {end - start} B of UB from byte {start:,}, which lie in "
            f"{describe_address(core.buffers, start)}; keep the buffers within {start / 1024:g} KiB"
        )
        core.warn("reserved_ub", message, here())
    _fill.issue(name, (LocalTensor.at(dtype, start, end, Allocation(start)), RunTime(value)))


@vector_function
def _fill(dst: Pointer, value: Any) -> None:
    instruction("duplicate", dst.dtype, 1)
    barrier()
    instruction("set_cmp_mask", dst.dtype, 1)
    data = reg.RegTensor(dst.dtype)
    reg.duplicate(data, value)
    reg.store_align(dst, data, reg.update_mask(dst.dtype, reg.Counter(_ELEMENTS)))
