"""The enumerations and settings of register-level calls."""

from enum import Enum, auto
from typing import NamedTuple

from perfmodel.ascendc.enums import RoundMode


class LoadDist(Enum):
    """The layout, and the element width it works in; 0 is the register's own."""

    DIST_NORM = ("norm", 0)
    DIST_BRC_B8 = ("broadcast", 1)
    DIST_BRC_B16 = ("broadcast", 2)
    DIST_BRC_B32 = ("broadcast", 4)
    DIST_UNPACK_B8 = ("unpack", 1)
    DIST_UNPACK_B16 = ("unpack", 2)
    DIST_UNPACK_B32 = ("unpack", 4)
    DIST_UNPACK4_B8 = ("unpack4", 1)
    DIST_US_B8 = ("upsample", 1)
    DIST_US_B16 = ("upsample", 2)
    DIST_DS_B8 = ("downsample", 1)
    DIST_DS_B16 = ("downsample", 2)
    DIST_BLK = ("block", 4)
    DIST_E2B_B16 = ("spread", 2)
    DIST_E2B_B32 = ("spread", 4)
    DIST_DINTLV_B8 = ("deinterleave", 1)
    DIST_DINTLV_B16 = ("deinterleave", 2)
    DIST_DINTLV_B32 = ("deinterleave", 4)


class StoreDist(Enum):
    """The layout, and the lane width that the mask is read at; 0 is the register's own."""

    DIST_NORM = ("norm", 0)
    DIST_NORM_B8 = ("norm", 1)
    DIST_NORM_B16 = ("norm", 2)
    DIST_NORM_B32 = ("norm", 4)
    DIST_PACK_B16 = ("pack", 2)
    DIST_PACK_B32 = ("pack", 4)
    DIST_PACK_B64 = ("pack", 8)
    DIST_PACK4_B32 = ("pack4", 4)
    DIST_FIRST_ELEMENT_B8 = ("first", 1)
    DIST_FIRST_ELEMENT_B16 = ("first", 2)
    DIST_FIRST_ELEMENT_B32 = ("first", 4)
    DIST_INTLV_B8 = ("interleave", 1)
    DIST_INTLV_B16 = ("interleave", 2)
    DIST_INTLV_B32 = ("interleave", 4)


class MaskDist(Enum):
    """How many mask bits go with one bit of memory. `DIST_DS` takes every second bit of memory.

    The vendor has no `DIST_B32`. It stands for the few instructions with which the library's tensor-level calls
    load a bit for each 32-bit lane.
    """

    DIST_NORM = 1
    DIST_US = 2
    DIST_PACK = 2
    DIST_B32 = 4
    DIST_DS = 0


class MaskPattern(Enum):
    ALL = auto()
    ALLF = auto()
    VL1 = auto()
    VL2 = auto()
    VL3 = auto()
    VL4 = auto()
    VL8 = auto()
    VL16 = auto()
    VL32 = auto()
    VL64 = auto()
    VL128 = auto()
    H = auto()
    Q = auto()
    M3 = auto()
    M4 = auto()


class MaskMergeMode(Enum):
    ZEROING = auto()
    MERGING = auto()
    UNKNOWN = auto()


class RegLayout(Enum):
    ZERO = 0
    ONE = 1
    TWO = 2
    THREE = 3
    UNKNOWN = -1


class SatMode(Enum):
    NO_SAT = auto()
    SAT = auto()
    UNKNOWN = auto()


class HighLowPart(Enum):
    LOWEST = 0
    HIGHEST = 1


class IndexOrder(Enum):
    INCREASE_ORDER = 0
    DECREASE_ORDER = 1


class ReduceType(Enum):
    SUM = "sum"
    MAX = "max"
    MIN = "min"


class PairReduce(Enum):
    SUM = "sum"


class RegTrait(Enum):
    """How many registers hold one vector of a 64-bit type: one for 32 elements, or two for 64."""

    ONE = 1
    TWO = 2


RegTraitNumOne, RegTraitNumTwo = RegTrait.ONE, RegTrait.TWO


class GatherMaskMode(Enum):
    NO_STORE_REG = auto()
    STORE_REG = auto()
    DEFAULT = NO_STORE_REG
    """The only mode of the tensor-level `gather_mask`."""


class SpecialPurposeReg(Enum):
    AR = auto()


class HistogramsBinType(Enum):
    BIN0 = 0
    BIN1 = 1


class HistogramsType(Enum):
    FREQUENCY = "frequency"
    ACCUMULATE = "accumulate"


class MemType(Enum):
    VEC_STORE = auto()
    VEC_LOAD = auto()
    VEC_ALL = auto()
    SCALAR_STORE = auto()
    SCALAR_LOAD = auto()
    SCALAR_ALL = auto()


class CastTrait(NamedTuple):
    layout_mode: RegLayout = RegLayout.UNKNOWN
    sat_mode: SatMode = SatMode.UNKNOWN
    mrg_mode: MaskMergeMode = MaskMergeMode.ZEROING
    round_mode: RoundMode = RoundMode.UNKNOWN
