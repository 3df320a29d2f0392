"""A kernel as machine code, and what the numbers in its logs stand for."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfmodel.cpp.ir.c_types import CType
from perfmodel.cpp.ir.debug_info import Frame
from perfmodel.cpp.protocol import CONTEXT_SHIFT, EVENT_BITS, SITE_BITS
from perfmodel.cpp.toolchain import zig_folder
from perfmodel.engine.record.waiting_loops import WaitingLoop
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.vector.ir import LoopForm

ENTRY = "pm_kernel"
ARGUMENT_BYTES = 16
"""The room for each argument in the variable that a launch puts them in."""
VECTOR_FUNCTION = "function"
"""The text of the site at which a whole function starts as a scope."""

_OWN_HEADERS = str(Path(__file__).parents[1] / "headers")


def is_own(frame: Frame) -> bool:
    return frame.file.startswith(_OWN_HEADERS)


def is_vendors(frame: Frame) -> bool:
    """The vendor's high-level library is compiled as if it lay in a folder among our headers."""
    return frame.file.startswith(f"{_OWN_HEADERS}/asc-devkit/")


def is_users(frame: Frame) -> bool:
    """Neither in perfmodel's headers nor in the standard library's."""
    return not is_own(frame) and not frame.file.startswith(_standard_headers())


@cache
def _standard_headers() -> str:
    return str(zig_folder())


def _site_number(word: int) -> int:
    return word >> EVENT_BITS & (1 << SITE_BITS) - 1


class ArgumentKind(StrEnum):
    """How an argument that is not a constant is logged."""

    WORD = "w"
    UB_POINTER = "u"
    DATA = "d"
    """Its mark, and among the varying words its bits."""
    GM_POINTER = "g"
    """Its array, and among the varying words its offset."""
    OFFSET = "o"
    """Among the varying words."""
    STRING = "s"
    NAME = "n"


class Site(NamedTuple):
    """A place in the machine code that can write to the log."""

    frames: tuple[Frame, ...]
    """Innermost first, up to the function that it was inlined into."""
    function: str
    text: str = ""
    """A call's Python expression, in which `a0` and so on are the logged arguments; or words for a finding."""
    kinds: str = ""
    result: str = ""
    """What the kernel takes from a call: `none`, `tensor`, `object`, `int` or `float`."""


class SourceVariable(NamedTuple):
    name: str
    type: CType

    def describe(self, offset: int, size: int = 0) -> str:
        """The part at an offset. The members of a class go by their own names, as in its methods."""
        path = self.type.path_to(offset, size)
        return path[1:] if self.type.has_methods and path.startswith(".") else self.name + path


class SourceEnum(NamedTuple):
    python: str
    """The class that the headers name for it, if any."""
    type: CType


@dataclass
class SourceMap:
    """A calling context numbers one chain of calls to a function. The contexts of each call site form a range, so a
    call only adds a constant to its caller's number. Zero stands for callers that are not known."""

    sites: list[Site] = field(default_factory=lambda: [Site((), "")])
    callers: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """By function, in order: the first context of each call site, and that site."""
    variables: list[SourceVariable] = field(default_factory=lambda: [SourceVariable("a temporary", CType("void"))])
    unset: list[tuple[SourceVariable, int | None]] = field(default_factory=list)
    """For each mark of an unset value: its variable, and the offset in it if that is fixed."""
    enums: list[SourceEnum] = field(default_factory=list)
    waiting_loops: dict[str, WaitingLoop] = field(default_factory=dict)
    """By the lines that decide when they end."""
    loop_forms: dict[int, LoopForm] = field(default_factory=dict)
    """By the number of a loop's site, for the loops that hold calls."""

    def waiting_loop_at(self, site: str) -> WaitingLoop | None:
        """The loop whose end a read decides, by the read's own line or by one that called its function."""
        lines = (site, *getattr(site, "callers", ())) if self.waiting_loops else ()
        return next(filter(None, map(self.waiting_loops.get, lines)), None)

    def site(self, word: int) -> Site:
        return self.sites[_site_number(word)]

    def loop_form(self, word: int) -> LoopForm:
        return self.loop_forms[_site_number(word)]

    def calls(self) -> list[int]:
        """The word of each call of the kernel language, without a context."""
        return [number << EVENT_BITS for number, site in enumerate(self.sites) if site.result]

    def first_reached(self, word: int) -> int:
        """A site's word in one chain of calls that leads to it from the entry."""
        function, context = self.site(word).function, 0
        while callers := self.callers.get(function):
            context, function = context + callers[0][0], self.sites[callers[0][1]].function
        return word + (context << CONTEXT_SHIFT)

    def frames(self, word: int) -> list[Frame]:
        """The whole chain of calls at the first word of a log entry, innermost first."""
        site, context = self.site(word), word >> CONTEXT_SHIFT
        frames = list(site.frames)
        while context and (callers := self.callers.get(site.function)):
            first, caller = callers[bisect_right(callers, context, key=lambda each: each[0]) - 1]
            site, context = self.sites[caller], context - first
            frames += site.frames
        return frames


class EntryParameter(NamedTuple):
    name: str
    kind: str
    """As of its `CType`, and for a float its name. A struct that is passed by its address counts as a pointer."""
    size: int


class UbVariable(NamedTuple):
    """A variable that is declared `__ubuf__`."""

    name: str
    address: int
    size: int | None
    """None for an `extern` array, which is the launch's dynamic UB."""
    site: str


class ThreadCode(NamedTuple):
    """The functions that SIMT threads run."""

    machine_code: bytes
    largest_frame: int
    weights: list[list[int]]
    """For each counted basic block: the one that starts each trip of its loop, and its instructions by kind."""
    access_sites: list[list[int]]
    """For each: the block that starts its loop's trips, whether it bypasses the data cache, and its group of loads."""
    has_barriers: bool
    is_grid: bool
    """Whether the threads run the entry itself."""


class WorkTable(NamedTuple):
    """The scalar work that the counters stand for. The last axis of each table of counts is `ScalarCount`."""

    by_counter: Array
    """For each counter: the work of every pass, and the further work of a core's first pass."""
    lines: list[str]
    places: Array
    """For each row of `counts`: its counter, its line's number, and whether it belongs only to the first pass."""
    counts: Array


@dataclass(eq=False)
class Executable:
    machine_code: bytes
    largest_frame: int
    """A bound on the bytes of stack that one function takes."""
    source: SourceMap
    parameters: list[EntryParameter]
    image: bytes
    variables: list[tuple[int, int, bool, int]]
    """The globals, as `LaunchWord.VARIABLES` describes them. `image` has their first values."""
    gm_tables: list[int]
    """The positions in `variables` of the constant arrays that lie in GM."""
    unsupported: list[int]
    """The words of sites whose text says what is."""
    findings: list[tuple[int, Finding]]
    """About how the code is written. Each goes with the word of its site."""
    ub_variables: list[UbVariable]
    static_ub_bytes: int
    threads: ThreadCode | None
    work: WorkTable
