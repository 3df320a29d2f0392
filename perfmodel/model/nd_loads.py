"""The shape of an N-dimensional load from GM to UB, and the bytes that it touches."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array

MOST_AXES = 5


class NdAxis(NamedTuple):
    """One loop of the load. Its pitches are bytes, and its other fields count trips."""

    size: int
    gm_pitch: int
    ub_pitch: int
    left: int = 0
    right: int = 0

    @property
    def padded_size(self) -> int:
        return self.left + self.size + self.right


class Lattice(NamedTuple):
    """From each of `offsets`, `count_each` ranges of `length` bytes that start `pitch` apart."""

    offsets: Array
    pitch: int
    count_each: int
    length: int


class NdLoad(NamedTuple):
    axes: tuple[NdAxis, ...]
    """The innermost comes first."""
    element_bytes: int
    padding_bits: int | None
    """None pads with the nearest element."""
    follows_invalidation: bool = False
    """The core emptied the cache of these loads after its previous one."""

    @property
    def elements(self) -> int:
        """How many it writes to UB, padding included."""
        return prod(axis.padded_size for axis in self.axes)

    @property
    def gm_span(self) -> int:
        """The bytes from the first that it reads to the last."""
        return sum((axis.size - 1) * axis.gm_pitch for axis in self.axes) + self.element_bytes

    @property
    def ub_span(self) -> int:
        return sum((axis.padded_size - 1) * axis.ub_pitch for axis in self.axes) + self.element_bytes

    def in_gm(self, least_gap: int = 1) -> Lattice:
        """The bytes that it reads, taking in any gap that is shorter than `least_gap`."""
        return _lattice(tuple((axis.gm_pitch, axis.size) for axis in self.axes), self.element_bytes, least_gap)

    def in_ub(self) -> Lattice:
        return _lattice(tuple((axis.ub_pitch, axis.padded_size) for axis in self.axes), self.element_bytes, 1)


@lru_cache(maxsize=1024)
def _lattice(loops: Iterable[tuple[int, int]], length: int, least_gap: int) -> Lattice:
    """Joins all the `(pitch, count)` loops that it can. Of the rest, only the longest is not spelled out."""
    apart: list[tuple[int, int]] = []
    for pitch, count in sorted(loop for loop in loops if loop[1] > 1):
        if pitch - length < least_gap:
            length += (count - 1) * pitch
        elif apart and pitch % apart[-1][0] == 0 and pitch <= prod(apart[-1]):
            inner_pitch, inner_count = apart.pop()
            apart.append((inner_pitch, inner_count + (count - 1) * pitch // inner_pitch))
        else:
            apart.append((pitch, count))
    *shorter, longest = sorted(apart, key=lambda loop: loop[1]) or [(length, 1)]
    offsets = np.zeros(1, np.int64)
    for pitch, count in shorter:
        offsets = np.add.outer(np.arange(count) * pitch, offsets).ravel()
    return Lattice(offsets, *longest, length)
