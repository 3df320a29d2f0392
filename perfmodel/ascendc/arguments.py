"""Checks and conversions that the calls of the kernel language apply to their arguments."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import KernelError, fault
from perfmodel.model.symbolic import Symbolic


def unsupported(message: str) -> KernelError:
    return fault("unsupported", message, here())


def also_named(**second_names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Lets each of these parameters of a call be passed under a second keyword too."""
    first_names = {second: first for first, second in second_names.items()}

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            return function(*arguments, **{first_names.get(name, name): value for name, value in named.items()})

        return call

    return decorate


def field_value(name: str, value: Any, bits: int, lowest: int = 0) -> int:
    """A value for a hardware field of `bits` bits."""
    number = operator.index(value)
    if not lowest <= number < 1 << bits:
        message = (
            f"{name} is {number:,}, outside its {bits}-bit field ({lowest:,} to {(1 << bits) - 1:,}): "
            f"the device would use {number % (1 << bits):,}. "
            + ("Check how it is computed" if number < 0 or name.endswith("id") else "Split the call")
        )
        raise fault("field_overflow", message, here())
    return number


def offset_value(value: Any) -> Any:
    """A whole number for GM addressing, which may stay different from core to core."""
    if type(value) is int:
        return value
    return value.combine(operator.index, (value,)) if isinstance(value, Symbolic) else operator.index(value)


def operand_bits(dtype: DType, value: Any) -> Any:
    """A scalar as one of a command's operands: its bits in a signed 64-bit word."""
    if isinstance(value, Symbolic):
        return value.combine(lambda number: operand_bits(dtype, number), (value,))
    bits = dtype.bits_of(value)
    return bits - (bits >> 63 << 64)
