"""The marks that the vendor's Python binding puts on a kernel. Kernels here need none."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from perfmodel.model.errors import InputError, unknown_name

Value = TypeVar("Value")

ConstExpr = Annotated[Value, "known when the kernel is compiled"]

_BUILD_OPTIONS = (
    *("always_compile", "auto_sync_log", "bisheng_options", "capture_exceptions", "debug", "ir_multithreading"),
    *("kernel_type", "matmul_cube_only", "opt_level", "print_ir_before_all", "run_passes", "stream", "strip_loc"),
    "verify_sync",
)
"""These concern only how the vendor's tools build and start a kernel."""
_INSTEAD = {
    "auto_sync": "pass auto_sync=False to launch or run",
    "insert_sync": "write the flags or queues into the kernel",
    "core_num": "pass cores= to launch",
}


def jit(
    fn: Callable[..., Any] | None = None,
    *,
    auto_sync: bool = True,
    insert_sync: bool | None = None,
    core_num: int = 0,
    **options: Any,
) -> Any:
    """Marks a kernel, as `@ac.jit` or `@ac.jit(...)`. Options that would change what it does are refused."""
    for name, is_given in zip(_INSTEAD, (not auto_sync, insert_sync, core_num), strict=True):
        if is_given:
            raise InputError(f"the option {name} of ac.jit is not modelled; {_INSTEAD[name]} instead")
    for name in options:
        if name not in _BUILD_OPTIONS:
            raise unknown_name("option of ac.jit", name, [*_INSTEAD, *_BUILD_OPTIONS])
    return jit if fn is None else fn
