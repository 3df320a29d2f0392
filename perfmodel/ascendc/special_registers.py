"""Access to the special registers, from scalar code and from vector functions."""

from __future__ import annotations

from itertools import chain

from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.engine.checks.order import ub_footprint
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.engine.record.queues import Allocation
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import fault
from perfmodel.model.pipes import V
from perfmodel.model.special_registers import SpecialRegister
from perfmodel.model.vector.ir import BLOCK_BYTES


def tensor_of(register: SpecialRegister, dtype: DType) -> LocalTensor:
    address = register.address(current().setup.device.chip.ub_total_bytes)
    return LocalTensor.at(dtype, address, address + BLOCK_BYTES, Allocation(address))


def tensor_to_read(call: str, register: SpecialRegister, dtype: DType) -> LocalTensor:
    """It is a fault if nothing has set the register."""
    core, tensor = scalar_core(), tensor_of(register, dtype)
    if register not in core.modes.set_registers:
        written = (ub_footprint(command)[1] for command in chain(core.stream.commands, core.stream.held_commands()))
        if not any(start <= tensor.address < end for spans in written for start, end in spans):
            message = f"{call} reads a register that this kernel has not set; first call {register.value}"
            raise fault("undefined_output", message, here())
        core.modes.set_registers.add(register)
    return tensor


def awaited_tensor(call: str, register: SpecialRegister, dtype: DType) -> LocalTensor:
    """`tensor_to_read`, once the scalar unit has waited for the vector pipe."""
    tensor = tensor_to_read(call, register, dtype)
    scalar_core().sync.stall_scalar_until(V, call, here())
    return tensor
