"""The numbers that Python and a kernel's machine code share. The C++ side gets them as a generated header."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum, auto

from perfmodel.engine.native.context import RAGGED_TAGS, READ_OUTSIDE
from perfmodel.model.scalar_work import ROUGH_CYCLES

OFFSET_BITS, ID_BITS = 40, 21
"""A pointer is `(region << ID_BITS | id) << OFFSET_BITS`, plus a signed byte offset in what `id` names."""
EVENT_BITS, SITE_BITS = 4, 20
"""A log entry starts with one word: from the top, its calling context, its site and its `Event`."""
CONTEXT_SHIFT = EVENT_BITS + SITE_BITS
GM_SECTION = "pm.gm"
"""Marks the arrays that a kernel defines with `__gm__`. They are loaded with its code, and copies can read them."""


class PointerKind(IntEnum):
    """What a pointer points into, and so what its id numbers."""

    NONE = 0
    FUNCTION = 2
    PRIVATE = 3
    """A core's own variables."""
    GM = 4
    UB = 5
    """The id is that of the call that returned the tensor, or zero for a bare address."""
    THREAD = 6
    """A SIMT thread's own variables."""


class Event(IntEnum):
    CALL = 0
    SCOPE = auto()
    """A vector scope has run: where its body is, then its pointers and its scalars."""
    SCOPE_SO_FAR = auto()
    """A vector scope is about to load a scalar that it may have stored: its body up to here, and then its pointers."""
    SCALARS = auto()
    """Scalar accesses to one span: whether they write, how many, the span's size, and its pointer. The bytes that were
    stored to GM follow among the varying words.

    In a scope's body it is one access: whether it writes, its size, its pointer, and two words for a stored scalar.
    """
    WARNING = auto()
    """A `Problem` and three details."""
    NEXT_BLOCK = auto()
    """The core has ended a block, in a launch that has more blocks than cores."""
    TRIP = auto()
    LOOP_END = auto()
    # At each of the rest, the core stops until Python has played its log.
    ASK = auto()
    NEED_ADDRESSES = auto()
    NEED_UB = auto()
    NEED_GM = auto()
    """The array that the core will read."""
    FAULT = auto()
    """A `Problem` and three details."""
    END = auto()


class Problem(IntEnum):
    MARKED_VALUE = auto()
    UNDEFINED_BYTES = auto()
    UNWRITTEN_BYTES = auto()
    BAD_POINTER = auto()
    OUTSIDE_VARIABLE = auto()
    CONSTANT_WRITTEN = auto()
    OUTSIDE_ARRAY = auto()
    READ_OUTSIDE = auto()
    """An index and zero; or an offset, and a word with a variable's number and then 32 bits of its size."""
    WIDE_SHIFT = auto()
    COUNTER_WRAPS = auto()
    STACK_FULL = auto()
    LONG_SCOPE = auto()
    SCALAR_IN_SCOPE = auto()
    TRAP = auto()
    UNREACHABLE = auto()
    UNSUPPORTED = auto()
    OF_THREAD = auto()
    """See `simt.protocol.ThreadProblem`."""


class Mark(IntEnum):
    """Every byte of a variable has a shadow byte, which is zero for a sound value. These are where the ranges of the
    other values start. Within a range, the number says where the value came from."""

    WRAPPED = 1
    UNSET = 48
    QUOTIENT = 176
    """The result of a division by zero."""
    OUTSIDE = 184
    """Read from outside an array or a variable."""
    ABSENT = 192
    """A field that the launch did not give."""
    UNKNOWN = 224
    """Read in a run without data."""
    END = 256


class CoreWord(IntEnum):
    """What Python tells each core, and reads of it."""

    UB = 0
    """Null where UB is not followed."""
    UB_TAGS = auto()
    TENSORS = auto()
    """For each tensor id, three words: its address, and the bounds of its accesses."""
    ANSWER = auto()
    LOG = auto()
    LOG_LENGTH = auto()
    VARYING = auto()
    """The words that may differ between cores that share a program."""
    VARYING_LENGTH = auto()
    WORK = auto()
    """A row of `ScalarCount` for the work before each entry of the log."""
    WORK_LENGTH = auto()
    TILING_BYTES = auto()
    """Those that `GET_TILING_DATA` and its like have copied."""
    LIKE = auto()
    """After a round, the first core whose log is the same."""
    BUSY_AT = auto()
    COUNT = auto()


class GmWord(IntEnum):
    """What Python tells the cores about each array."""

    DATA = 0
    """Null if its values are unknown."""
    TAGS = auto()
    HISTORY = auto()
    """For an array that starts undefined: a byte for each of its own, which is zero until that is written."""
    SIZE = auto()
    WRITABLE = auto()
    MAY_CHANGE = auto()
    COUNT = auto()


class LaunchWord(IntEnum):
    CORES = 0
    BLOCKS = auto()
    TILING_KEY = auto()
    HAS_DATA = auto()
    SURVIVED_UB_BYTES = auto()
    """A scalar access that leaves its tensor goes ahead if it lies in this much of UB: all of it with `keep_going`."""
    ENTRY = auto()
    LARGEST_FRAME = auto()
    """In bytes: no function of the kernel takes more of its stack."""
    ARGUMENTS = auto()
    CORE_WORDS = auto()
    GM_WORDS = auto()
    ARRAYS = auto()
    VARIABLES = auto()
    """Those that every core starts with. Each has four words: offset, size, whether constant, and its number."""
    VARIABLE_COUNT = auto()
    IMAGE = auto()
    """Their bytes, and then their shadow bytes."""
    IMAGE_SIZE = auto()
    ORIGINS = auto()
    """For each mark that is given out while running: its site, and the value before and after it wrapped."""
    SHARED = auto()
    """The bodies of vector scopes, and strings. Each starts with its length."""
    ENDED = auto()
    """How many cores, and blocks of threads, have reached their end."""
    UB_VARIABLES = auto()
    """They are every core's first tensors."""
    THREADS = auto()
    """The state of the launch's SIMT threads."""
    WORK_TABLE = auto()
    """As `WorkTable.by_counter`."""
    COUNTERS = auto()
    PASSES = auto()
    """For each core and each counter of scalar work, how often the core has passed it."""
    COUNT = auto()


def pointer_to(region: PointerKind, identifier: int) -> int:
    """As an unsigned word."""
    return (region << ID_BITS | identifier) << OFFSET_BITS


def split_pointer(word: int) -> tuple[int, int, int]:
    """The region, the id and the offset."""
    tag = word + (1 << OFFSET_BITS - 1) >> OFFSET_BITS
    return tag >> ID_BITS & 7, tag & (1 << ID_BITS) - 1, word - (tag << OFFSET_BITS)


def header() -> str:
    lines = [f"constexpr int OFFSET_BITS = {OFFSET_BITS}, ID_BITS = {ID_BITS}, EVENT_BITS = {EVENT_BITS};"]
    lines.append(f"constexpr int FIRST_UNDEFINED_TAG = {RAGGED_TAGS.stop}, READ_OUTSIDE_TAG = {READ_OUTSIDE};")
    lines.append(f"constexpr unsigned long long ROUGH_CYCLES[] = {{{', '.join(map(str, ROUGH_CYCLES))}}};")
    return "\n".join([*lines, *cpp_enums(PointerKind, Event, Problem, Mark, CoreWord, GmWord, LaunchWord), ""])


def cpp_enums(*enums: type[IntEnum]) -> Iterator[str]:
    for enum in enums:
        members = ", ".join(f"{member.name} = {member.value}" for member in enum)
        yield f"namespace {enum.__name__} {{ enum : unsigned long long {{ {members} }}; }}"
