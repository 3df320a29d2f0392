"""What the comparison of one output with its expected values found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Direction = Literal["toward zero", "away from zero", "too low", "too high"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """An element that equals its expected value, rounded to the output's type, counts as having no error."""

    rule: str
    passed: bool
    vendor_passes: bool
    """Whether the vendor's rule accepts the same values."""
    elements: int
    differing: int
    """The elements that have an error, however small."""
    wrong: int
    """The elements whose error is beyond the tolerance."""
    largest_error: float
    """It is an `int` for integers, and infinite where only one side is NaN or infinite."""
    largest_error_ulps: float | None
    """The same error in units of the last place. None for integers, and if the error is zero or infinite."""
    bias: Direction | None
    """The side on which nearly all the errors lie, if there is one."""
    biased: int
    """The errors on that side."""

    def __str__(self) -> str:
        outcome = f"{'passes' if self.passed else 'fails'} rule {self.rule}"
        vendor = f"the vendor's rule would {'pass' if self.vendor_passes else 'fail'}"
        parts = [outcome, self._error_text(), self._bias_text()]
        return "; ".join(parts if self.rule == "vendor" else [*parts, vendor])

    def _error_text(self) -> str:
        size = self.largest_error if isinstance(self.largest_error, int) else f"{self.largest_error:.3g}"
        return f"largest error {size}" + (f" ({self.largest_error_ulps:.3g} ulp)" if self.largest_error_ulps else "")

    def _bias_text(self) -> str:
        if self.bias is None:
            return "no bias"
        is_one_step = (self.largest_error_ulps or self.largest_error) <= 1
        cause = ", as if truncated in place of rounded" * (is_one_step and self.bias in ("toward zero", "too low"))
        return f"one-sided bias: {self.biased:,} of {self.differing:,} errors are {self.bias}{cause}"
