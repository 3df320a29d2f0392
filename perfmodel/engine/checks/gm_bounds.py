"""Findings about places in GM: accesses that leave their array, and stores to an input."""

from __future__ import annotations

from perfmodel.model.dtypes import DType
from perfmodel.model.errors import KernelError, fault
from perfmodel.model.program import GlobalArray


def outside_array(
    call: str, array: GlobalArray, dtype: DType, offset: int, span: int, site: str, window: int | None = None
) -> KernelError:
    """For `span` bytes at `offset` in the array, or in the `window` bytes of it that the kernel declared."""
    what = f"'{array.name}'" if window is None else f"the part of '{array.name}' given to set_global_buffer"
    size, row = array.nbytes if window is None else window, array.shape[-1] if len(array.shape) > 1 else 0
    excess = -(-(-offset if offset < 0 else offset + span - size) // dtype.size)
    amount = f"{excess:,} elements" + (f" ({excess // row:,} rows)" if row and excess % row == 0 else "")
    has_wrapped = any(
        -(2**31) <= value <= -(2**28) or 0 <= value + 2**32 < size for value in (offset // dtype.size, offset)
    )
    hint = (
        "the offset wrapped in 32 bits: compute it in 64"
        if has_wrapped
        else "check the offset, the strides and the last tile's length"
    )
    side = "before the start" if offset < 0 else "past the end"
    message = f"{call} reaches {amount} {side} of {what}, which has {size // dtype.size:,} elements; {hint}"
    return fault("out_of_bounds", message, site)


def store_to_input(call: str, array: GlobalArray, site: str) -> KernelError:
    return fault("read_only", f"{call} writes to '{array.name}', which is a read-only input", site)


def no_array(site: str) -> KernelError:
    return fault("out_of_bounds", "a GlobalTensor is used before set_global_buffer", site)
