"""The sizes at which kernels tend to break: usual edges, and those where the tiling changes its key."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from contextlib import suppress

from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.shapes.axes import CallFamily, Sizes, with_size
from perfmodel.studies.shapes.trials import input_bytes

_VECTOR_EDGES = (8, 16, 32, 64, 128, 256)
"""The elements in a block or a register, for the usual types."""
_TILE_EDGES = (1024, 4096, 8192, 16384)
_LARGE_SIZES = (2**16 + 1, 2**16 + 64, 2**19 + 1, 2**21 + 1)
"""They pass the 16 bits of a count, and give each core several tiles."""
_LARGEST_EXPONENT = 22
_REFUSED, _TOO_LARGE = "refused", "too large"


def edges(start: int, cores: int) -> list[int]:
    """Empty and single rows, tails around blocks, registers and tiles, and one row more or less than the cores."""
    sizes = {0, 1, 2, 3, 4, 5, 48, start // 2, 2 * start, 2 * cores + 1, 2049, *_LARGE_SIZES}
    sizes |= {edge + step for edge in (*_VECTOR_EDGES, cores, start) for step in (-1, 0, 1)}
    sizes |= {edge + tail for edge in (*_TILE_EDGES, start) for tail in (0, 1, 16, 64)}
    return sorted(each for each in sizes if each >= 0)


def extent(sizes: Sizes) -> tuple[bool, int, Sizes]:
    """Orders calls by size. Empty ones come last, since a caller often does not launch them at all."""
    return 0 in sizes, math.prod(size or 1 for size in sizes), sizes


class KeyProbes:
    """Only the tiling runs for a probe, so many can be tried. A fault in the host code counts as a key."""

    def __init__(self, family: CallFamily, base: Sizes, most_bytes: float) -> None:
        self._family, self._base, self._most_bytes = family, base, most_bytes
        self._keys: dict[Sizes, int | str] = {}
        self._has_hung = False

    def boundaries(self) -> Iterator[Sizes]:
        """Along each axis, the last size that has one key and the first that has not. A buffer is fullest there."""
        for at in range(len(self._base)):
            for low in (2**exponent for exponent in range(_LARGEST_EXPONENT)):
                key, above = (self._key(with_size(self._base, at, size)) for size in (low, 2 * low))
                if key not in (above, _REFUSED, _TOO_LARGE) and above != _TOO_LARGE:
                    size, step = low, low
                    while step := step // 2:
                        size += step * (self._key(with_size(self._base, at, size + step)) == key)
                    yield from (with_size(self._base, at, size), with_size(self._base, at, size + 1))

    def smallest_by_key(self, probes: int, rng: random.Random) -> dict[int | str, Sizes]:
        """Among all the shapes asked about so far, and some random ones."""
        self._key(self._base)
        for _ in range(probes if self._base else 0):
            self._key(self._random_sizes(rng))
        smallest: dict[int | str, Sizes] = {}
        for sizes in sorted(self._keys, key=extent):
            smallest.setdefault(self._keys[sizes], sizes)
        return {key: sizes for key, sizes in smallest.items() if key not in (_REFUSED, _TOO_LARGE)}

    def _random_sizes(self, rng: random.Random) -> Sizes:
        """Up to three axes change, to powers of two as often as not. They share the room that there is."""
        sizes, room = self._base, float(_LARGEST_EXPONENT)
        for at in rng.choices(range(len(sizes)), k=rng.randint(2, 3)):
            room -= (exponent := rng.uniform(0, room))
            sizes = with_size(sizes, at, round(2 ** rng.choice([exponent, round(exponent)])))
        return sizes

    def _key(self, sizes: Sizes) -> int | str:
        if sizes not in self._keys:
            self._keys[sizes] = self._asked(sizes)
        return self._keys[sizes]

    def _asked(self, sizes: Sizes) -> int | str:
        if self._has_hung or input_bytes(self._family, sizes) > self._most_bytes:
            return _TOO_LARGE
        try:
            with suppress(InputError):
                call = self._family.call(sizes)
                is_too_large = self._family.case(sizes, call).call.nbytes > self._most_bytes
                return _TOO_LARGE if is_too_large else self._family.operator.tiling(call).key
        except KernelError as error:
            # Each hang takes seconds, so the first one ends the probes.
            self._has_hung = error.findings[0].kind == "host_hang"
            return error.findings[0].kind
        return _REFUSED
