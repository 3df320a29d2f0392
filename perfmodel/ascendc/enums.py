"""Ascend C's enumerations, under their own names."""

from enum import Enum, auto

from perfmodel.model.pipes import ALL_PIPES, MTE2, MTE3, S, V


class TPosition(Enum):
    GM = auto()
    VECIN = auto()
    VECOUT = auto()
    VECCALC = auto()
    LCM = VECCALC
    MAX = auto()


class PipeID(Enum):
    PIPE_S = S
    PIPE_MTE2 = MTE2
    PIPE_V = V
    PIPE_MTE3 = MTE3
    PIPE_ALL = ALL_PIPES


class HardEvent(Enum):
    """A kind of flag: the pipe that sets it, then the pipe that waits for it."""

    MTE2_V = (MTE2, V)
    MTE2_MTE3 = (MTE2, MTE3)
    MTE2_S = (MTE2, S)
    MTE2_MTE2 = (MTE2, MTE2)
    V_MTE2 = (V, MTE2)
    V_MTE3 = (V, MTE3)
    V_S = (V, S)
    V_V = (V, V)
    MTE3_MTE2 = (MTE3, MTE2)
    MTE3_V = (MTE3, V)
    MTE3_S = (MTE3, S)
    MTE3_MTE3 = (MTE3, MTE3)
    S_MTE2 = (S, MTE2)
    S_V = (S, V)
    S_MTE3 = (S, MTE3)


class RoundMode(Enum):
    CAST_NONE = "none"
    CAST_RINT = "rint"
    CAST_ROUND = "round"
    CAST_FLOOR = "floor"
    CAST_CEIL = "ceil"
    CAST_TRUNC = "trunc"
    CAST_ODD = "odd"
    CAST_HYBRID = "hybrid"
    UNKNOWN = "unknown"


class CMPMODE(Enum):
    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"


class CacheMode(Enum):
    CACHE_MODE_NORMAL = auto()
    CACHE_MODE_DISABLE = auto()
    CACHE_MODE_LAST = auto()
    CACHE_MODE_PERSISTENT = auto()


class CacheRwMode(Enum):
    READ = auto()
    WRITE = auto()
    RW = auto()


class PaddingMode(Enum):
    Normal = auto()
    Compact = auto()


class MaskMode(Enum):
    NORMAL = auto()
    COUNTER = auto()


class DataCopyMVType(Enum):
    UB_TO_OUT = MTE3
    OUT_TO_UB = MTE2


MemDsbT = Enum("MemDsbT", "ALL DDR UB SEQ")
CacheLine = Enum("CacheLine", "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE")
DcciDst = Enum("DcciDst", "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC")
