"""What has been stored to each byte of a GM array, kept as one more byte beside it.

Zero means that nothing has been stored there. Otherwise the low bits tell the phase of the last store.
"""

from __future__ import annotations

from collections.abc import Iterator

from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.context import UNWRITTEN_GM, Word

DISPUTED = 128
"""The order of the stores within one phase mattered: they wrote different values, or their sum was rounded."""
_ONE_TERM = 64
"""An atomic sum has a single term so far. A second one gives the same result in either order."""
PHASES = 63
BEFORE_LAUNCH = _ONE_TERM
"""The host or an earlier launch stored it. That belongs to no phase."""
_LANES = 32


def _in_blocks(size: Value) -> Iterator[tuple[Value, int]]:
    """Writes two loops, over whole blocks and over the bytes left. It yields each one's offset and width."""
    with size.code.loop(size / _LANES) as block:
        yield block * _LANES, _LANES
    with size.code.loop(size & _LANES - 1) as byte:
        yield (size & -_LANES) + byte, 1


def _this_phase(history: Value) -> Value:
    phase = history.code.context.word(Word.PHASE)
    return (phase - phase / PHASES * PHASES + 1).to("u8")


def note_store(history: Value, target: Value, source: Value, size: Value) -> None:
    """To be run just before `size` bytes go from `source` to `target`."""
    phase = _this_phase(history)
    for offset, lanes in _in_blocks(size):
        before, old, new = ((place + offset).load("u8", lanes) for place in (history, target, source))
        now = phase.splat(lanes)
        is_disputed = (before & PHASES).equals(now) & old.differs(new)
        (history + offset).store(before & DISPUTED | is_disputed.choose(now | DISPUTED, now))


def note_atomic(history: Value, size: int, *, was_zero: Value, was_rounded: Value) -> None:
    """For one element of `size` bytes that an atomic store changes."""
    before, now = history.load("u8"), _this_phase(history)
    now = was_zero.choose(now | _ONE_TERM, now)
    is_disputed = was_rounded & (before & _ONE_TERM).equals(0)
    history.store((before & DISPUTED | is_disputed.choose(now | DISPUTED, now)).splat(size))


def tag_unwritten(history: Value, tags: Value, size: Value, found: Value) -> None:
    """Tags the bytes that nothing was stored to. If there is any, the word at `found` becomes 1."""
    for offset, lanes in _in_blocks(size):
        is_unwritten = (history + offset).load("u8", lanes).equals(0)
        with size.code.when(is_unwritten.fold("or")):
            (tags + offset).store(is_unwritten.choose(UNWRITTEN_GM, (tags + offset).load("u8", lanes)))
            found.store(size.like(1))
