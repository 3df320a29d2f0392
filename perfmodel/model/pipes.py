"""The pipes of a core and the memories that they work on. The device file says which a core has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

LANGUAGE_PIPES = ("S", "MTE2", "V", "MTE3")
"""The pipes that the kernel language names. A device lists them first, and a pipe's number is its place there."""
S, MTE2, V, MTE3 = range(len(LANGUAGE_PIPES))
ALL_PIPES = -1


class Work(Enum):
    """What a pipe does, which decides how it is timed."""

    SCALAR = "scalar"
    COPY = "copy"
    VECTOR = "vector"


@dataclass(frozen=True, kw_only=True)
class Space:
    """A memory that pipes read and write."""

    is_shared: bool
    """All cores see the same bytes, through L2."""


@dataclass(frozen=True, kw_only=True)
class Pipe:
    name: str
    work: Work
    source: str
    target: str
    """The spaces that it reads from and writes to."""
    in_order: bool
    """Each operation sees the results of the pipe's earlier ones without a barrier."""
    counter: str
    """The profiler's name for it, as in `aiv_vec_ratio`."""
    lane: str
    """The name of its lane in the vendor's trace viewer."""


def pipes_doing(pipes: Sequence[Pipe], *kinds: Work) -> list[int]:
    return [number for number, pipe in enumerate(pipes) if pipe.work in kinds]


def working_pipes(pipes: Sequence[Pipe]) -> range:
    """Those that the scalar unit issues work to."""
    return range(S + 1, len(pipes))
