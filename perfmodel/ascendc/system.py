"""What a kernel can ask about its launch and its core."""

from __future__ import annotations

from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES


def get_block_idx() -> int:
    index: int = scalar_core().index
    return index


def get_block_num() -> int:
    return scalar_core().setup.cores


def get_system_cycle() -> int:
    """Always 0, with a warning, since times are worked out only after the kernel has run."""
    message = "get_system_cycle always gives 0 in the model; read the times from the run's report or timeline"
    scalar_core().warn("assumed_timing", message, here())
    return 0


def get_tiling_key() -> int:
    return scalar_core().setup.tiling_key


def tiling_key_is(key: int) -> bool:
    return get_tiling_key() == key


def get_vec_len() -> int:
    """The bytes in a register."""
    return REGISTER_BYTES


def get_data_block_size_in_bytes() -> int:
    return BLOCK_BYTES


def get_ub_size_in_bytes() -> int:
    return scalar_core().setup.device.chip.ub_bytes


def get_runtime_ub_size() -> int:
    """It counts the stack of vector functions if the compiler does not reserve one, but never the library's part."""
    setup = scalar_core().setup
    return setup.device.chip.ub_bytes + (0 if setup.vf_stack_reserved_ubuf else setup.device.chip.ub_stack_bytes)


def get_user_workspace(workspace: GlobalAddress) -> GlobalAddress:
    """The part of the workspace behind the library's own, which the model does not need."""
    if workspace is not None:
        workspace.array.is_workspace = True
    return workspace


def ceil_div(dividend: int, divisor: int) -> int:
    """Zero if the divisor is, as the vendor's `Ceil` and `CeilDivision` give."""
    return (dividend + divisor - 1) // divisor if divisor else 0


ceil_division = div_ceil = ceil_div
