"""The commands by which some cores hand over to others, whatever call or protocol the kernel uses for that.

A handover has a number. It is complete once every `CoreSignal` with that number has fired, on whichever core. Whatever
those signals vouch for then comes before all that follows a `CoreWait` for it. A core that waits for one handover and
then signals another gives the second a higher number.
"""

from __future__ import annotations

from enum import IntEnum, auto
from typing import NamedTuple

UNNUMBERED = -1
"""Signals and waits are matched up only when the recording ends."""


class Means(IntEnum):
    """How a signal travels, which decides what it vouches for and how long it takes.

    Every signal vouches for the scalar unit's earlier work, and for all that its own pipe has waited for.
    """

    HARDWARE_FLAG = auto()
    """It also vouches for its pipe's earlier operations."""
    WORKSPACE = auto()
    """A call of the library that stores a flag to its workspace after a barrier."""
    COPY = auto()
    """It follows a copy that another core polls for, and also vouches for that one copy."""
    SCALAR_STORE = auto()
    """It follows a scalar store that another core polls for."""
    FLUSH = auto()
    """It follows the flush of such a store. That may have been evicted sooner, so it vouches for scalar work alone."""
    ATOMIC = auto()
    """It follows a scalar atomic operation whose effect another core finds."""


class FlagBytes(NamedTuple):
    """The bytes of an array in which a call of the library keeps its flags. They must start as zeros."""

    array: int
    offset: int
    size: int


class Channel(NamedTuple):
    """What matches the signals and the waits of a kernel's calls, in the order in which they are made."""

    name: str
    """As a finding calls it."""
    senders: range | None = None
    """Each core's n-th wait needs the n-th signal of all these cores. With None, each wait uses up any one signal."""
    free_waits: int = 0
    """How many waits pass before any signal has come."""
    workspace: FlagBytes | None = None


class CoreSignal(NamedTuple):
    pipe: int
    site: str
    name: str
    means: Means
    channel: Channel | None = None
    handover: int = UNNUMBERED


class CoreWait(NamedTuple):
    """Holds all later work on its pipe until a handover is complete."""

    pipe: int
    site: str
    name: str
    channel: Channel | None = None
    """None for the end of a poll."""
    handover: int = UNNUMBERED
    after_copy: bool = False
    """The poll reads its flag by a copy, so it learns of a store only one load later."""
