"""Carries out a scalar atomic operation on GM. The recording does so at once, since the kernel gets the old value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from perfmodel.engine.native.context import RAGGED_TAGS
from perfmodel.engine.record.values import element
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.history import DISPUTED
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.errors import fault
from perfmodel.model.program import GlobalArray, ScalarAccess

_OPERATIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "add": lambda old, value, _: np.add(old, value),
    "max": lambda old, value, _: np.maximum(old, value),
    "min": lambda old, value, _: np.minimum(old, value),
    "exch": lambda old, value, _: value,
    "cas": lambda old, expected, value: value if old == expected else old,
}


def orders_cores(access: ScalarAccess) -> bool:
    """Counters, tickets and locks do. A sum of floats, a maximum or a minimum tells a core nothing about the others."""
    assert access.atomic is not None
    return access.atomic[0] not in ("max", "min") and not as_dtype(access.atomic[1]).is_float


def is_defined(gm: GlobalMemory, array: GlobalArray, part: slice) -> bool:
    if array.starts_undefined and not gm.history(array)[part].all():
        return False
    return not gm.taint(array)[0] or bool(gm.tags(array)[part].max() < RAGGED_TAGS.stop)


def apply_atomic(gm: GlobalMemory, access: ScalarAccess, operands: Sequence[int]) -> tuple[Any, bool]:
    """Returns the old value, and whether it has changed."""
    assert access.atomic is not None and access.array is not None
    array, operation, dtype = gm.arrays[access.array], access.atomic[0], as_dtype(access.atomic[1])
    assert array.data is not None
    offset, part = operands[0], slice(operands[0], operands[0] + dtype.size)
    if operation != "exch" and not is_defined(gm, array, part):
        message = (
            f"{access.name} updates element {offset // array.dtype.size:,} of '{array.name}', which holds no defined "
            "value; the device does not clear it, so clear it first"
        )
        raise fault("undefined_output", message, access.site)
    found, place = element(array.data, offset, dtype), np.ndarray((), dtype.dtype, array.data, offset)
    old, values = place[()], np.array(operands[1:], np.int64).view(dtype.dtype)[:: 8 // dtype.size]
    with np.errstate(all="ignore"):
        place[()] = new = _OPERATIONS[operation](old, *values)
        is_rounded = dtype.is_float and operation == "add" and (new - old != values[0] or new - values[0] != old)
    gm.history(array)[part] |= 1 | DISPUTED * bool(is_rounded)
    gm.tags(array)[part] = 0
    return found, bool(new != old)
