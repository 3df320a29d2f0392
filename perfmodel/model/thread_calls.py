"""What the threads of a SIMT function did. They run during the recording, and this is all that is kept."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from perfmodel.model.dtypes import Array
from perfmodel.model.intervals import Span

WARP_LANES, MOST_THREADS, MOST_BLOCKS = 32, 2048, 65535


class InstructionKind(IntEnum):
    """A warp's instructions, other than its accesses to UB and GM. The device says what each kind costs."""

    PLAIN = 0
    WIDE = auto()
    """A step of arithmetic on 64-bit integers."""
    BRANCH = auto()
    DIVISION = auto()
    """Of 32-bit integers, by a divisor that the compiler does not know."""
    LARGE_ANGLE = auto()
    """The slow reduction of the argument of a sine, a cosine or a tangent."""
    SPILL = auto()
    """A load or a store of a register that does not fit."""


class ThreadCount(IntEnum):
    """What timing needs to know of one stage of a core's call, which is the code up to one barrier or up to the end.

    Each is a sum over all the times that the stage ran. The first columns are those of `InstructionKind`. Instructions
    are those of a warp unless the name says otherwise.
    """

    BLOCKS = len(InstructionKind)
    BARRIERS = auto()
    """These two count the times that the stage ran, by how it ends."""
    WARPS = auto()
    WARP_INSTRUCTIONS = auto()
    THREAD_INSTRUCTIONS = auto()
    LONGEST_WARP_INSTRUCTIONS = auto()
    LONGEST_WARP_LOADS = auto()
    LONGEST_WARP_MISSES = auto()
    """The times that it waits for lines which the data cache lacks."""
    ROUNDS = auto()
    """The most times that a thread makes one access, as in the trips of a loop."""
    UB_INSTRUCTIONS = auto()
    UB_PASSES = auto()
    """A load or a store takes one, or more if its lanes want different words of one subbank."""
    GM_INSTRUCTIONS = auto()
    LOADED_LINES = auto()
    STORED_LINES = auto()
    """These two count the different lines of each instruction."""
    MISSED_LINES = auto()
    """The loaded lines that the data cache asks L2 for."""
    UB_ATOMICS = auto()
    GM_ATOMICS = auto()
    """These two count lanes."""
    CONTENDED_ATOMICS = auto()
    """Summed over a launch, the atomic operations that take turns at its busiest line."""
    DISTINCT_LINES_READ = auto()
    """This count and the next two are of the whole call, in whichever stage they stand."""
    FETCHED_LINES = auto()
    """Read before any other call of the launch used them."""
    DIRTIED_LINES = auto()
    """Written before any other call of the launch wrote them."""
    PROBED_LINES = auto()
    NEW_PROBED_LINES = auto()
    """The first of the core's `MISSED_LINES`, and those of them that no core had asked for before."""
    COUNT = auto()


class GmUse(IntEnum):
    READ = 0
    STORE = auto()
    ATOMIC = auto()
    COUNT = auto()
    SOME_STORE = auto()
    """For stores that were too scattered to have rows of their own: bytes that some call or copy has written."""


class ThreadAccess(NamedTuple):
    """A line at which threads load or store, and the bytes that it was seen to range over."""

    site: str
    array: int | None
    """None for UB."""
    writes: bool
    start: int
    end: int


@dataclass(eq=False)
class ThreadWork:
    """One call, on all the cores that made it alike."""

    function: str
    threads: int
    """In a block."""
    cores: list[int]
    counts: Array
    """By core, stage and `ThreadCount`."""
    reads: list[Span]
    writes: list[Span]
    """The bytes of UB, on any of the cores."""
    gm_rows: Array
    """Each has a core, an array, a `GmUse`, and the offset, the length, the pitch and the count of some runs of bytes.
    Arrays that cannot be written are left out."""
    stored: set[int]
    """The arrays that it writes."""
    accesses: list[ThreadAccess] = field(default_factory=list)
    """Those of the whole launch."""
    is_grid: bool = False
    """Whether the kernel is pure SIMT."""

    def counts_of(self, cores: list[int]) -> Array:
        return self.counts if cores == self.cores else self.counts[[self.cores.index(core) for core in cores]]

    def site_touching(self, address: int, writes: bool, array: int | None = None) -> str:
        """The line of a load or a store that is likely to have used that byte, if one is known."""
        alike = [access for access in self.accesses if access.array == array and access.writes == writes]
        nearest = min(alike, key=lambda access: max(access.start - address, address + 1 - access.end, 0), default=None)
        return nearest.site if nearest else ""


class ThreadCall(NamedTuple):
    """A SIMT function, which is one operation of the vector pipe. In a grid it is all of a core's blocks."""

    pipe: int
    site: str
    name: str
    work: ThreadWork
