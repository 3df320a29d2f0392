"""The algorithms that the vendor's library offers for division, roots, exponentials and logarithms.

Their names give the error in ulps, and say whether subnormals are flushed to zero (FTZ).
"""

from __future__ import annotations

from enum import Enum

from perfmodel.ascendc.arguments import unsupported
from perfmodel.model.dtypes import DType, float32


class Algorithm(Enum):
    """The base of the enumerations below."""


class DivAlgo(Algorithm):
    INTRINSIC = 0
    DIFF_COMPENSATION = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_TRUE = 3
    PRECISION_0ULP_FTZ_FALSE = 4
    PRECISION_1ULP_FTZ_FALSE = 5


class SqrtAlgo(Algorithm):
    INTRINSIC = 0
    FAST_INVERSE = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_FALSE = 3
    PRECISION_1ULP_FTZ_FALSE = 4


class ExpAlgo(Algorithm):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


# The vendor's other enumerations have the same members as one of these.
RsqrtAlgo = SqrtAlgo
ReciprocalAlgo = LnAlgo = LogAlgo = Log2Algo = Log10Algo = ExpAlgo

_OFFERED: dict[str, type[Algorithm]] = {"div": DivAlgo, "sqrt": SqrtAlgo, "rsqrt": RsqrtAlgo}
_OFFERED |= dict.fromkeys(("reciprocal", "exp", "ln", "log"), ExpAlgo)


def algorithm_name(call: str, algo: Algorithm | None) -> str:
    """The name of an algorithm, once it is known that `call` has one of that name."""
    if algo is None:
        return "INTRINSIC"
    if not isinstance(algo, Algorithm):
        raise TypeError(f"the algo of {call} is a member of an enumeration such as DivAlgo, not {algo!r}")
    if call not in _OFFERED or algo.name not in _OFFERED[call].__members__:
        raise unsupported(f"{call} has no algorithm {algo.name}")
    return algo.name


def instruction_for(call: str, dtype: DType, algo: Algorithm | None, precision_mode: bool) -> str:
    """The row of the instruction table that a register-level call uses under these settings."""
    name = algorithm_name(call, algo)
    if precision_mode and call not in ("div", "sqrt"):
        raise unsupported(f"reg.{call} has no precision_mode; only div and sqrt do")
    is_exact = precision_mode or "0ULP" in name
    if is_exact and dtype is not float32:
        raise unsupported(f"{call} with {'precision_mode' if precision_mode else name} takes f32, not {dtype}")
    if call == "div" and is_exact and name != "PRECISION_0ULP_FTZ_FALSE":
        return "div_corrected"
    if is_exact:
        return f"{call}_exact"
    return f"{call}_precise" if name.endswith("FTZ_FALSE") else call
