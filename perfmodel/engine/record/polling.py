"""Notices a core that does nothing but read the same place, as it does while it waits for another core's flag."""

from __future__ import annotations

from collections.abc import Hashable

from perfmodel.engine.record.stream import Stream
from perfmodel.model.program import Call, stored_arrays

_READS = 64


class Polling:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._reads: dict[Hashable, int] = {}

    def is_at(self, place: Hashable) -> bool:
        """Counts one more read. True now and then, for as long as the core computes and stores nothing."""
        self._reads[place] = count = self._reads.get(place, 0) + 1
        if count % _READS:
            return False
        recent = self._stream.commands[-_READS:]
        return not (stored_arrays(recent) or Call in map(type, recent))
