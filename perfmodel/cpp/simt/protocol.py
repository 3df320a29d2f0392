"""The numbers that Python and the threads' support code share. The C++ side gets them as a generated header."""

from __future__ import annotations

from enum import IntEnum, auto

from perfmodel.cpp.protocol import cpp_enums
from perfmodel.engine.native.context import FILLER_TAGS, UNWRITTEN_GM, UNWRITTEN_REGISTER
from perfmodel.engine.replay.history import DISPUTED, PHASES
from perfmodel.engine.replay.routines import ArrayWord
from perfmodel.model.thread_calls import MOST_THREADS, WARP_LANES, GmUse, InstructionKind, ThreadCount

BUILT_INS = ("threadIdx", "blockDim", "blockIdx", "gridDim")
"""They are the first variables of every thread."""
SAMPLED_TRIPS = 32
"""In a loop's first trips, each lane's path is followed. Those stand for the rest."""
MOST_STAGES = 8
"""The stages between barriers that are counted apart. The last takes any others too."""
NO_BLOCK = (1 << 32) - 1


class ThreadsWord(IntEnum):
    """What Python tells the threads of a launch."""

    ARRAYS = 0
    """A row of `SpaceWord` for each array."""
    CORES = auto()
    """A row of `ThreadCoreWord` for each core."""
    UB_BYTES = auto()
    SHARED_BYTES = auto()
    """The UB that each block of a grid gets afresh."""
    LARGEST_FRAME = auto()
    ACCESS_SITES = auto()
    SITE_TRAITS = auto()
    WEIGHTS = auto()
    """These two are the tables of `ThreadCode`."""
    BASIC_BLOCKS = auto()
    STAGES = auto()
    PROBED_MISSES = auto()
    """For each core. Together they are as many lines as L2 holds."""
    BLOCK_X = auto()
    BLOCK_Y = auto()
    BLOCK_Z = auto()
    GRID_X = auto()
    GRID_Y = auto()
    GRID_Z = auto()
    """These six are for a launch of a grid."""
    COUNT = auto()


class SpaceWord(IntEnum):
    DESCRIPTION = 0
    """The address of its `ArrayWord`s."""
    SIZE = auto()
    WRITABLE = auto()
    STARTS_UNDEFINED = auto()
    SAME_AS = auto()
    """The first array that has the very same bytes."""
    COUNT = auto()


class ThreadCoreWord(IntEnum):
    PHASE = 0
    CACHE_BYTES = auto()
    COUNT = auto()


class AccessKind(IntEnum):
    PLAIN = 0
    VOLATILE = auto()
    """It goes past the data cache, so it can be a signal between threads."""
    ATOMIC = auto()
    FLOAT_SUM = auto()
    """An atomic addition that was rounded."""
    FIRST_TERM = auto()
    """An atomic addition to zero. A second term gives the same sum in either order."""
    SILENT = auto()
    """A plain store that changed nothing."""


class Distance(IntEnum):
    """How far apart two threads are whose accesses nothing orders."""

    ORDERED = 0
    WARP = auto()
    BLOCK = auto()
    GRID = auto()


class RaceHarm(IntEnum):
    RACE = 0
    SAME_VALUES = auto()
    ROUNDING = auto()


class ThreadProblem(IntEnum):
    """The low byte of a report's first detail. Above it are the thread's number, in 16 bits, and its block's."""

    OUTSIDE = 0
    """The other details are the pointer, and the size times two plus whether it writes."""
    MISALIGNED = auto()
    """The pointer and the alignment."""
    UNDEFINED = auto()
    """The mark of the value."""
    BARRIER_MISSED = auto()
    """The barrier that another thread waits at, or zero if it has ended."""
    STACK_FULL = auto()
    SHARED_VARIABLE = auto()
    """The number of the kernel's variable that it stores to."""


class WarpOperation(IntEnum):
    """In the order of `pm::WarpOperation` in the headers."""

    SHUFFLE = 0
    BALLOT = auto()
    ADD = auto()
    MAX = auto()
    MIN = auto()
    MEET = auto()
    """The lanes only fall into step, as they do at a volatile access to UB."""


def header() -> str:
    numbers = {
        "LANES": WARP_LANES,
        "MOST_THREADS": MOST_THREADS,
        "BUILT_INS": len(BUILT_INS),
        "UNWRITTEN_GM": UNWRITTEN_GM,
        "UNWRITTEN_REGISTER": UNWRITTEN_REGISTER,
        "END_OF_FILLER_TAGS": FILLER_TAGS.stop,
        "SAMPLED_TRIPS": SAMPLED_TRIPS,
        "MOST_STAGES": MOST_STAGES,
        "NO_BLOCK": NO_BLOCK,
        "INSTRUCTION_KINDS": len(InstructionKind),
        "DISPUTED": DISPUTED,
        "PHASES": PHASES,
    }
    own = (ThreadsWord, SpaceWord, ThreadCoreWord, AccessKind, Distance, RaceHarm, ThreadProblem, WarpOperation)
    lines = [f"constexpr unsigned long long {name} = {value};" for name, value in numbers.items()]
    return "\n".join([*lines, *cpp_enums(*own, ArrayWord, ThreadCount, GmUse), ""])
