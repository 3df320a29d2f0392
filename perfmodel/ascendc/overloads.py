"""Names that Ascend C gives to two unrelated calls."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.library import rounding
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.system import ceil_div


def ceil(*args: Any, **kwargs: Any) -> Any:
    """`ceil(dst, src, ...)` rounds a tensor up, and `ceil(dividend, divisor)` divides two integers, rounding up."""
    on_tensors = any(isinstance(value, Pointer) for value in (*args, *kwargs.values()))
    return (rounding.ceil if on_tensors else ceil_div)(*args, **kwargs)
