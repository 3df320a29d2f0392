"""The arrays of one launch, laid out in the model's global memory."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from perfmodel.engine.host_memory import lazy_pages
from perfmodel.engine.native.context import FILLER_TAGS
from perfmodel.engine.replay.history import BEFORE_LAUNCH
from perfmodel.engine.replay.routines import ArrayWord
from perfmodel.model.dtypes import Array, uint8
from perfmodel.model.intervals import difference, one_range
from perfmodel.model.program import Command, Copy, Filler, GlobalArray

ALLOCATION_ALIGNMENT = 512


def room_for(size: int) -> int:
    """The distance from an allocation to the next, which leaves a gap between them."""
    return (size // ALLOCATION_ALIGNMENT + 1) * ALLOCATION_ALIGNMENT


def lay_out(arrays: Sequence[GlobalArray]) -> None:
    """Numbers the arrays and gives them addresses. Views of the same host memory overlap here too."""
    if any(array.undefined_ranges for array in arrays):  # Those of a sequence of launches have their addresses.
        for index, array in enumerate(arrays):
            array.index = index
        return
    host = {id(a): a.data.ctypes.data for a in arrays if a.data is not None}
    by_host_address = sorted((a for a in arrays if a.data is not None), key=lambda a: host[id(a)])
    leaders: dict[int, GlobalArray] = {}
    sizes = {id(array): array.nbytes for array in arrays}
    leader = None
    for array in by_host_address:
        if leader is None or host[id(array)] >= host[id(leader)] + sizes[id(leader)]:
            leader = array
        leaders[id(array)] = leader
        sizes[id(leader)] = max(sizes[id(leader)], host[id(array)] + array.nbytes - host[id(leader)])
    bases: dict[int, int] = {}
    free = 0
    for index, array in enumerate(arrays):
        key = id(leaders.get(id(array), array))
        if key not in bases:
            bases[key] = free
            free += room_for(sizes[key])
        array.index, array.base = index, bases[key] + host.get(id(array), 0) - host.get(key, 0)


class GlobalMemory:
    """What machine code needs to know of the arrays, and what it finds out about the bytes stored to them.

    A watched array has a history of its stores. All are watched until it is known which need to be.
    """

    def __init__(self, arrays: Sequence[GlobalArray], *, has_data: bool, keeps_stores: bool = True) -> None:
        self.arrays, self.has_data, self.keeps_stores = list(arrays), has_data, keeps_stores
        self.encoded: dict[bool, dict[Command, bytes]] = {False: {}, True: {}}
        """Commands as words, without and with tracking. They point into this memory, so they live with it."""
        self.fillers: list[Filler] = []
        """The copies that added filler, in the order of their tags."""
        self.watched = {array.index for array in arrays if has_data}
        self._words = np.zeros((len(arrays) + 1, len(ArrayWord)), np.int64)
        self._address = self._words.ctypes.data
        self._companions: dict[tuple[int, ArrayWord], Array] = {}
        self._unwritten_notes: dict[tuple[int, str], Array] = {}
        for array in arrays:
            if has_data and array.data is not None:
                self._words[array.index, ArrayWord.DATA] = array.data.ctypes.data

    def add_constant(self, name: str, contents: bytes) -> GlobalArray:
        """A read-only array that comes with the kernel's code. It must be added before any command is encoded."""
        size, free = len(contents), max((each.base + room_for(each.nbytes) for each in self.arrays), default=0)
        data = np.frombuffer(contents, np.uint8) if self.has_data else None
        array = GlobalArray(name, uint8, (size,), size, data, writable=False, index=len(self.arrays), base=free)
        self.arrays.append(array)
        self._words = np.insert(self._words, array.index, 0, axis=0)
        self._words[array.index, ArrayWord.DATA] = 0 if data is None else data.ctypes.data
        self._address = self._words.ctypes.data
        return array

    def description(self, index: int, *, for_writing: bool) -> int:
        """The address of an array's words."""
        if for_writing and not self.keeps_stores:
            index = len(self.arrays)  # the spare row, which has no data
        elif for_writing and self.has_data:
            self.tags(self.arrays[index])
        if index in self.watched and (for_writing or self.arrays[index].starts_undefined):
            self.history(self.arrays[index])
        return int(self._address + index * self._words.strides[0])

    def watches(self, copy: Copy) -> bool:
        """Whether the copy has to keep or to consult its array's history."""
        concerns_history = self.keeps_stores if copy.writes_gm else self.arrays[copy.array].starts_undefined
        return concerns_history and copy.array in self.watched

    def unwritten_note(self, copy: Copy) -> int:
        """The address of the word in which a copy notes that it read unwritten bytes, or 0 if it cannot read any."""
        if not (self.watches(copy) and self.arrays[copy.array].starts_undefined):
            return 0
        return int(self._unwritten_notes.setdefault((copy.array, copy.site), np.zeros(1, np.int64)).ctypes.data)

    def note_unwritten_read(self, index: int, site: str) -> None:
        self._unwritten_notes.setdefault((index, site), np.zeros(1, np.int64))[0] = 1

    def reads_of_unwritten(self) -> list[tuple[GlobalArray, str]]:
        """The array and the line of every copy that read bytes which nothing had been stored to."""
        return [(self.arrays[index], site) for (index, site), note in self._unwritten_notes.items() if note[0]]

    def filler_tag(self, filler: Filler) -> int:
        if filler not in self.fillers:
            self.fillers.append(filler)
        return FILLER_TAGS[min(self.fillers.index(filler), len(FILLER_TAGS) - 1)]

    def taint(self, array: GlobalArray) -> tuple[int, int]:
        """The highest tag ever stored to an array, zero if none, and the offset of the burst that held it."""
        tag, offset = self._words[array.index, ArrayWord.TAINTED : ArrayWord.TAINTED_AT + 1].tolist()
        return tag, offset

    def tags(self, array: GlobalArray) -> Array:
        """The tag that was last stored with each byte, in a run with data."""
        return self._companion(array, ArrayWord.TAGS)

    def history(self, array: GlobalArray) -> Array:
        """The history of each byte of a watched array."""
        is_new = (array.index, ArrayWord.HISTORY) not in self._companions
        history = self._companion(array, ArrayWord.HISTORY)
        if is_new and array.undefined_ranges and array.starts_undefined:
            starts, ends = difference(*one_range(0, array.nbytes), *array.undefined_ranges)
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
                history[start:end] = BEFORE_LAUNCH
        return history

    def _companion(self, array: GlobalArray, word: ArrayWord) -> Array:
        if (array.index, word) not in self._companions:
            # A vector load may run past the last byte.
            pages = lazy_pages(array.nbytes + ALLOCATION_ALIGNMENT)
            self._companions[array.index, word] = found = np.frombuffer(pages, np.uint8)[: array.nbytes]
            self._words[array.index, word] = found.ctypes.data
        return self._companions[array.index, word]
