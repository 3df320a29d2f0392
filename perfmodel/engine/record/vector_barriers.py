"""The barriers that a kernel does not write itself, on a vector pipe whose calls overlap in time.

Some are inside the vendor's calls. The others are those that the compiler's automatic synchronisation adds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from perfmodel.model.intervals import Span
from perfmodel.model.pipes import V
from perfmodel.model.program import Barrier, Call
from perfmodel.model.vector.ir import BLOCK_BYTES
from perfmodel.model.vector.repeats import BARRIER
from perfmodel.model.vector.trace import Binding


class VectorBarriers:
    def __init__(self, issue: Callable[..., None], *, in_order: bool, auto_sync: bool) -> None:
        self._issue, self._in_order, self._auto_sync = issue, in_order, auto_sync
        self._read = self._written = 0
        """A bit for each block of UB that a call has accessed since the last barrier."""

    def issue(self, call: Call, *operands: Any) -> None:
        instructions = call.binding.trace.by_repeats
        # A call of the high-level library has barriers throughout.
        is_fenced = not instructions or BARRIER in instructions
        reads, writes = _blocks(call.binding) if self._auto_sync else (0, 0)
        if is_fenced or reads & self._written or writes & (self._read | self._written):
            self.add(call.name, call.site)
        self._issue(call, *operands)
        self._read |= reads
        self._written |= writes
        if not instructions or instructions[-1] is BARRIER:
            self.add(call.name, call.site)

    def note_barrier(self) -> None:
        self._read = self._written = 0

    def add(self, name: str, site: str) -> None:
        """A barrier that is part of the call `name`. A pipe that is in order needs none."""
        if not self._in_order:
            self._issue(Barrier(V, site, name, is_implied=True))
            self.note_barrier()


@lru_cache(maxsize=4096)
def _blocks(binding: Binding) -> tuple[int, int]:
    reads, writes = binding.possible
    return _bits(reads), _bits(writes)


def _bits(spans: Iterable[Span]) -> int:
    bits = 0
    for start, end in spans:
        bits |= (1 << -(-end // BLOCK_BYTES)) - (1 << start // BLOCK_BYTES)
    return bits
