"""How a Python kernel gets its tiling data."""

from collections.abc import Callable
from typing import TypeVar

Kernel = TypeVar("Kernel", bound=Callable[..., object])


def tiling_by_pointer(kernel: Kernel) -> Kernel:
    """Marks a kernel that does not copy its tiling data, like one that uses `GET_TILING_DATA_PTR_WITH_STRUCT`."""
    vars(kernel)["__tiling_by_pointer__"] = True
    return kernel
