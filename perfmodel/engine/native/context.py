"""The words that every compiled command shares with Python, and the tags on undefined bytes.

Each byte of UB and of a register has a tag. Zero means defined; otherwise it says where the byte came from.
"""

from enum import IntEnum


class Word(IntEnum):
    """Positions in a core's context array."""

    UB = 0
    TAGS = 1
    """Null while undefined bytes are not being tracked."""
    NEXT_OPERAND = 2
    """Points at the current command's share of the core's own numbers: GM offsets and run-time scalars."""
    COMMANDS_DONE = 3
    BAD_POINTER = 4
    """One more than the pointer argument whose gather or scatter index left its tensor.

    It is negated for a guarded store that left its tensor. `BAD_INDEX` is then the address at which that store ends.
    """
    BAD_INDEX = 5
    DIVIDED_BY_ZERO = 6
    UB_END = 7
    CORES = 8
    """How many cores run the script, one after another."""
    PLACES = 9
    """Points at each of those cores' `UB` and `TAGS`."""
    NEXT_LOG_ENTRY = 10
    """Points at where the next gather or scatter logs its addresses: see `LOG_ENTRY_WORDS`."""
    PHASE = 11
    """How many `sync_all` the cores have passed."""
    SCATTER_COLLIDED = 12
    """Set once two lanes of one scatter have sent different values to one element."""
    HAS_DATA = 13
    """Zero if loads move only tags, so that the values in UB mean nothing."""


RAGGED_TAGS = range(1, 8)
"""A byte of stored mask bits, of which so many of the highest are undefined. A ragged row ends in such a byte."""
FILLER_TAGS = range(8, 64)
"""Padding that a copy added unasked. Each source line that does so has its own tag."""
COMPUTED = 64
"""This bit is set in a tag once arithmetic has used the byte."""
BUFFER_TAGS = range(128, 187)
"""Bytes of UB that nothing has written. Each buffer has its own tag, so that a finding can name it."""
READ_OUTSIDE = 187
"""Stored by scalar C++ that had read it from outside an array or a variable."""
UNWRITTEN_GM = 188
"""Loaded from an output or a workspace before anything was stored there."""
STALE = 189
"""Bytes of an earlier tile that a load should have replaced, but left because its length was rounded down."""
UNALLOCATED = 190
UNWRITTEN_REGISTER = 191

POISON = 0xFF
"""What undefined bytes hold: NaN in every float format."""
