"""The marks that the vendor's Python binding puts on a kernel. Kernels here need none, so they change nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

Value = TypeVar("Value")

ConstExpr = Annotated[Value, "known when the kernel is compiled"]


def jit(function: Callable[..., Any] | None = None, **compiler_options: Any) -> Any:
    """As `@ac.jit` or `@ac.jit(...)`."""
    return jit if function is None else function
