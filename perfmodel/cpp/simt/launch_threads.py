"""The threads of one launch: what their support code needs to know, and what it recorded."""

from __future__ import annotations

import ctypes

import numpy as np

from perfmodel.cpp.lowering.sites import Executable
from perfmodel.cpp.protocol import LaunchWord, split_pointer
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.cpp.runtime.machine import LinkedCode, Machine
from perfmodel.cpp.simt.protocol import MOST_STAGES, SpaceWord, ThreadCoreWord, ThreadsWord
from perfmodel.cpp.simt.races import RACE_WORDS, ThreadRaces, UsedSite
from perfmodel.engine.record.core import Setup
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.source import here
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError
from perfmodel.model.intervals import merged
from perfmodel.model.program import GlobalArray
from perfmodel.model.thread_calls import GmUse, ThreadAccess, ThreadCount, ThreadWork


class LaunchThreads:
    """It must be closed."""

    def __init__(
        self, executable: Executable, code: LinkedCode, machine: Machine, calls: Calls, setup: Setup, gm: GlobalMemory
    ) -> None:
        assert executable.threads is not None
        self._code, self._machine, self._calls, self._setup, self._gm = code, machine, calls, setup, gm
        self._weights = np.array(executable.threads.weights, np.int64)
        self._site_traits = np.array(executable.threads.access_sites, np.int64)
        self._arrays = np.zeros((len(gm.arrays), SpaceWord.COUNT), np.int64)
        self._cores = np.zeros((setup.cores, ThreadCoreWord.COUNT), np.int64)
        self._words = words = np.zeros(ThreadsWord.COUNT, np.int64)
        words[ThreadsWord.ARRAYS], words[ThreadsWord.CORES] = self._arrays.ctypes.data, self._cores.ctypes.data
        words[ThreadsWord.WEIGHTS], words[ThreadsWord.BASIC_BLOCKS] = self._weights.ctypes.data, len(self._weights)
        words[ThreadsWord.UB_BYTES] = setup.device.chip.ub_total_bytes
        words[ThreadsWord.SITE_TRAITS] = self._site_traits.ctypes.data
        words[ThreadsWord.ACCESS_SITES] = len(self._site_traits)
        words[ThreadsWord.PROBED_MISSES] = setup.device.memory.l2_bytes // setup.device.memory.line_bytes // setup.cores
        words[ThreadsWord.STAGES] = MOST_STAGES if executable.threads.has_barriers else 1
        words[ThreadsWord.LARGEST_FRAME] = executable.threads.largest_frame
        if setup.threads and setup.grid:
            words[ThreadsWord.BLOCK_X : ThreadsWord.GRID_Z + 1] = *setup.threads, *setup.grid
            words[ThreadsWord.SHARED_BYTES] = executable.static_ub_bytes + (setup.dynamic_ub_bytes or 0)
        self._state = 0
        self._accesses: list[ThreadAccess] = []
        self._last_stores: dict[int, ThreadWork] = {}
        self._collect = code.function("pm_thread_records", 4)

    def prepare(self, cores: list[int], phase: int, cache_bytes: int) -> None:
        """Comes before each call. The state is made at the first, since a kernel may take a path without threads."""
        if not self._gm.has_data:
            raise InputError(
                f"threads are started at {here()}, and where they go depends on the data, so this kernel cannot be "
                "timed without data; run it with data (verify=False skips only the reference)"
            )
        self._cores[cores] = phase, cache_bytes
        if self._state:
            return
        for array in (arrays := self._gm.arrays):
            same = next(other for other in arrays if (other.base, other.nbytes) == (array.base, array.nbytes))
            description = self._gm.description(array.index, for_writing=array.writable)
            size = 0 if array.data is None else array.nbytes
            self._arrays[array.index] = description, size, array.writable, array.starts_undefined, same.index
        self._state = self._code.function("pm_new_threads", 2)(self._machine.words.ctypes.data, self._words.ctypes.data)
        self._machine.words[LaunchWord.THREADS] = self._state

    def close(self) -> None:
        if self._state:
            self._code.function("pm_free_threads", 2)(self._state, self._setup.cores)

    def work(self, function: str, threads: int, cores: list[int], number: int) -> ThreadWork:
        indices = np.array(cores, np.int64)
        words = _listed(self._collect(self._state, indices.ctypes.data, len(cores), number))
        counted = len(cores) * int(self._words[ThreadsWord.STAGES]) * ThreadCount.COUNT
        counts, (spans, rows) = (
            words[:counted].view(np.float64).reshape(len(cores), -1, ThreadCount.COUNT),
            np.split(words[counted + 1 :], [words[counted]]),
        )
        listed, rows = spans.reshape(-1, 3).tolist(), rows.reshape(-1, 7)
        reads, writes = (merged((start, end) for own, start, end in listed if own == wanted) for wanted in (0, 1))
        stored = set(np.flatnonzero(np.bincount(rows[rows[:, 2] != GmUse.READ, 1])).tolist())
        work = ThreadWork(
            function, threads, cores, counts, reads, writes, rows, stored, self._accesses, bool(self._setup.threads)
        )
        self._last_stores |= dict.fromkeys(stored, work)
        return work

    def finish(self) -> ThreadRaces | None:
        """Completes the records, and returns the races between threads."""
        if not self._state:
            return None
        sites, arrays = [], self._gm.arrays
        for word, writes, precedes_atomic, lowest, end in self._results("sites", 5).tolist():
            sites.append(UsedSite(self._calls.site(word), bool(precedes_atomic)))
            _, space, start = split_pointer(lowest)
            index = space if space < len(arrays) else None
            self._accesses.append(ThreadAccess(sites[-1].line, index, bool(writes), start, start + end - lowest))
        for array, (was_read_unwritten, has_lost_stores) in zip(
            arrays, self._results("arrays", 2).tolist(), strict=True
        ):
            if was_read_unwritten:
                self._gm.note_unwritten_read(array.index, self._unwritten_reader(array.index))
            if has_lost_stores and array.index in self._last_stores:
                self._add_unlisted_stores(array, self._last_stores[array.index])
        return ThreadRaces(self._results("races", RACE_WORDS), sites, arrays, self._setup)

    def _add_unlisted_stores(self, array: GlobalArray, last: ThreadWork) -> None:
        edges = np.flatnonzero(np.diff(self._gm.history(array) > 0, prepend=False, append=False))
        starts, lengths = edges[::2], np.diff(edges)[::2]
        columns = np.broadcast_arrays(last.cores[0], array.index, GmUse.SOME_STORE, starts, lengths, lengths, 1)
        last.gm_rows = np.concatenate([last.gm_rows, np.column_stack(columns)])

    def _unwritten_reader(self, index: int) -> str:
        """The origin of a mark has the site of the load, the tag and the pointer."""
        origins = (each for each in self._machine.origins.tolist() if each[0] and split_pointer(each[2])[1] == index)
        return self._calls.site(next(origins, [0])[0])

    def _results(self, name: str, columns: int) -> Array:
        return _listed(self._code.function(f"pm_thread_{name}", 1)(self._state)).reshape(-1, columns)


def _listed(address: int) -> Array:
    """A copy of the words that follow their number."""
    return np.frombuffer(ctypes.string_at(address + 8, 8 * ctypes.c_int64.from_address(address).value), np.int64)
