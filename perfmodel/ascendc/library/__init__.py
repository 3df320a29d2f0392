"""The high-level library, `ac.adv`: calls that the vendor builds out of register-level instructions.

Each call computes in the order of the vendor's code for the 950, and overwrites what that code overwrites.
"""

from typing import TYPE_CHECKING

from perfmodel.ascendc.library.activations import geglu, gelu, sigmoid, silu, swiglu, swish
from perfmodel.ascendc.library.axis_reductions import ReducePattern, reduce_max, reduce_min, reduce_sum
from perfmodel.ascendc.library.broadcasting import broadcast
from perfmodel.ascendc.library.rounding import ceil, clamp_max, clamp_min, floor, frac, rint, round, sign, trunc
from perfmodel.ascendc.library.row_softmax import SoftMaxShapeInfo, SoftmaxTiling, softmax
from perfmodel.ascendc.library.row_sums import SumParams, sum
from perfmodel.ascendc.library.transcendental import ErfAlgo, TanhAlgo, erf, log, log2, log10, tanh
from perfmodel.ascendc.missing import missing_call
from perfmodel.ascendc.tensor_ops.sorting import extract

__all__ = [
    "ErfAlgo",
    "ReducePattern",
    "SoftMaxShapeInfo",
    "SoftmaxTiling",
    "SumParams",
    "TanhAlgo",
    "broadcast",
    "ceil",
    "clamp_max",
    "clamp_min",
    "erf",
    "extract",
    "floor",
    "frac",
    "geglu",
    "gelu",
    "log",
    "log2",
    "log10",
    "reduce_max",
    "reduce_min",
    "reduce_sum",
    "rint",
    "round",
    "sigmoid",
    "sign",
    "silu",
    "softmax",
    "sum",
    "swiglu",
    "swish",
    "tanh",
    "trunc",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        raise missing_call("ac.adv", name, __all__)
