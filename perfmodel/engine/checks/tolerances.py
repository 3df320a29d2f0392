"""The rules that say how far an output may be from its expected values."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from perfmodel.model.dtypes import DType, as_dtype, float8_e8m0, float32
from perfmodel.model.errors import unknown_name


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """An element is right if `|actual - expected| <= ulps * ulp + rtol * |expected| + atol + row_atol * row's scale`.

    `ulp` is the spacing of the output's type at the expected value. `row_atol` allows for cancellation: a row's
    scale is the largest magnitude along the last axis, leaving out huge values such as masks. NaN matches only NaN,
    and an infinity only itself or an overflow.
    """

    ulps: float = 0
    rtol: float = 0
    atol: float = 0
    row_atol: float = 0
    wrong_fraction: float = 0
    """The share of elements that may be wrong, as long as none is off by more than `worst` and 32 ulp."""
    worst: float = 0


Rule = Tolerance | str

EXACT = Tolerance()
RULES = ("strict", "exact", "vendor", "vendor_99")
"""`vendor_99` is the vendor's rule without its limit on the worst element."""
_VENDOR = {
    "f16": Tolerance(rtol=2**-9, atol=2**-9, wrong_fraction=0.01, worst=0.1),
    "bf16": Tolerance(rtol=2**-6, atol=2**-6, wrong_fraction=0.01, worst=1),
    "f32": Tolerance(rtol=2**-10, atol=2**-16, wrong_fraction=0.01, worst=0.01),
}
_STRICT = Tolerance(ulps=2, rtol=2**-18, row_atol=2**-20)


def format_of(dtype: Any) -> DType:
    """The device has no doubles, though an operator may work them out in software. The rules for f32 serve for them."""
    return float32 if dtype is np.float64 or isinstance(dtype, np.dtypes.Float64DType) else as_dtype(dtype)


def tolerance_for(rule: Rule, dtype: Any) -> Tolerance:
    """Under a named rule, integers are compared exactly. So are e8m0 scales, whose last place is a factor of two."""
    if isinstance(rule, Tolerance):
        return rule
    if rule not in RULES:
        raise unknown_name("rule", rule, RULES)
    if rule == "exact" or not format_of(dtype).is_float or format_of(dtype) is float8_e8m0:
        return EXACT
    if rule == "strict" or format_of(dtype).name not in _VENDOR:
        return _STRICT
    vendor = _VENDOR[format_of(dtype).name]
    return vendor if rule == "vendor" else replace(vendor, worst=np.inf)


def rule_name(rule: Rule) -> str:
    if isinstance(rule, str):
        return rule
    return f"Tolerance({', '.join(f'{name}={value:.3g}' for name, value in asdict(rule).items() if value)})"
