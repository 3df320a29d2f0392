"""Names that Ascend C gives to two unrelated calls."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.library import rounding
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.system import ceil_div
from perfmodel.ascendc.tensor_ops import choices, compare_register
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams


def ceil(*args: Any, **kwargs: Any) -> Any:
    """`ceil(dst, src, ...)` rounds a tensor up, and `ceil(dividend, divisor)` divides two integers, rounding up."""
    on_tensors = any(isinstance(value, Pointer) for value in (*args, *kwargs.values()))
    return (rounding.ceil if on_tensors else ceil_div)(*args, **kwargs)


def compare(*args: Any, **kwargs: Any) -> None:
    """`compare(dst, src0, src1, cmp_mode, ...)` stores a bit for each element. Without dst, it sets the register."""
    tensors = sum(isinstance(value, Pointer) for value in (*args, *kwargs.values()))
    has_dst = tensors > 2 or "dst" in kwargs or len(args) > 3 and type(args[3]) is CMPMODE
    (choices.compare if has_dst else compare_register.compare_into_register)(*args, **kwargs)


def select(*args: Any, **kwargs: Any) -> None:
    """`select(dst, sel_mask, src0, src1, sel_mode, ...)` chooses by a tensor's bits.

    The forms with three tensors and then the repeats use the compare register.
    """
    given = (*args, *kwargs.values())
    uses_register = len(given) in (5, 6) and any(type(value) is BinaryRepeatParams for value in given)
    if uses_register and "sel_mask" in kwargs:
        kwargs["src0"], kwargs["src1"] = kwargs.pop("sel_mask"), kwargs["src0"]
    (compare_register.select_by_register if uses_register else choices.select)(*args, **kwargs)
