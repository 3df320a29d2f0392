"""Figures for a vector unit that has no registers. Times are cycles; `docs/910b.md` says how each is used."""

from collections.abc import Mapping
from dataclasses import dataclass

from perfmodel.model.device.figures import positive
from perfmodel.model.errors import InputError


@dataclass(frozen=True, kw_only=True)
class RepeatRate:
    """Operations that take equally long for each repeat."""

    names: str
    """Separated by spaces."""
    cycles: float = positive()
    half_cycles: float = 0
    """For 16-bit elements, if it differs."""
    assumed: bool = False
    """No rate is published for them."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RepeatUnit:
    exists: bool
    """The chip has this unit in place of `vector`, and the tensor-level calls of arch 2201."""
    latency: float
    """From an instruction's last repeat until one behind a barrier can start."""
    least_cycles: float
    """The least time for which an instruction holds the unit."""
    bank_groups: int = positive()
    bank_span: int = positive()
    """The bytes of UB that are spread over one bank of each group."""
    write_conflict_cycles: float
    """What a repeat costs in addition if reads always hold the banks that it writes."""
    scratch_address: int
    """Where `select` keeps a scalar or an address."""
    rates: Mapping[str, RepeatRate]
    """The group `default` times every operation that no group names."""

    def __post_init__(self) -> None:
        if "default" not in self.rates:
            raise InputError("repeat_unit.rates.default is missing")

    def rate(self, operation: str) -> RepeatRate:
        return next((rate for rate in self.rates.values() if operation in rate.names.split()), self.rates["default"])
