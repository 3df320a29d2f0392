"""Gives a core the variables that its kernel declares `__ubuf__`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.cpp.lowering.sites import UbVariable
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.queues import Allocation
from perfmodel.engine.record.ub_allocation import CoreUb
from perfmodel.model.dtypes import uint8
from perfmodel.model.program import Buffer


def declare_ub_variables(
    ub: CoreUb, variables: Sequence[UbVariable], static_bytes: int, setup: Setup
) -> Iterator[LocalTensor]:
    """Unless the launch gives the size of the dynamic UB, a grid has none, and any other kernel all that is left."""
    ub.static_bytes, dynamic = static_bytes, setup.dynamic_ub_bytes or 0
    for name, address, size, site in variables:
        size = dynamic if size is None else size
        is_open = not (size or setup.threads)
        if size and not ub.has_buffer_at(address, size):
            ub.add_fixed(Buffer(name, "__ubuf__", address, size, 1, site))
        yield LocalTensor.at(uint8, address, ub.chip.ub_bytes if is_open else address + size, Allocation(address))
