"""Loads a kernel's machine code together with the support code, and runs its cores round by round."""

from __future__ import annotations

import ctypes
import sys
from array import array
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from perfmodel.cpp import protocol, toolchain
from perfmodel.cpp.cache import cached
from perfmodel.cpp.lowering.sites import ENTRY, Executable
from perfmodel.cpp.protocol import CoreWord, GmWord, LaunchWord, Mark
from perfmodel.cpp.runtime.entry_arguments import StartingMemory
from perfmodel.cpp.simt.protocol import header as threads_header
from perfmodel.engine.native.compiler import host, linked
from perfmodel.engine.record.core import Setup
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.dtypes import Array

_SUPPORT = Path(__file__).parent / "support"
_THREADS_SUPPORT = Path(__file__).parents[1] / "simt" / "support"
_FLAGS = "-std=c++17 -O2 -nostdinc -fno-exceptions -fno-rtti -fno-stack-protector -fno-strict-aliasing"
_FLAGS += " -fno-asynchronous-unwind-tables -ffp-contract=off" + (
    " -mno-stack-arg-probe" if sys.platform == "win32" else " -fPIC"
)


@cache
def support_code(*, with_threads: bool = False) -> bytes:
    """The same for every kernel, so it is compiled once. That of kernels with SIMT threads includes the other."""
    source = _THREADS_SUPPORT / "threads.cpp" if with_threads else _SUPPORT / "support.cpp"
    headers = {"protocol.h": protocol.header()} | ({"threads_protocol.h": threads_header()} if with_threads else {})
    flags = ["-target", host().triple, *_FLAGS.split()]

    def build(folder: Path) -> list[Path]:
        for name, text in headers.items():
            (folder / name).write_text(text)
        command = [
            *toolchain.zig("clang"),
            *flags,
            *("-I", folder, "-I", _SUPPORT),
            *("-c", source, "-o", folder / "support.o"),
        ]
        toolchain.run_compiler(command, "perfmodel's support code")
        return list({*_SUPPORT.iterdir(), *source.parent.iterdir()})

    return (cached([toolchain.VERSION, flags, headers, source], build) / "support.o").read_bytes()


class LinkedCode:
    def __init__(self, executable: Executable) -> None:
        threads = executable.threads
        shared = [support_code(with_threads=True), threads.machine_code] if threads else [support_code()]
        self._engine = linked([*shared, executable.machine_code])
        self.entry: int = self._engine.get_function_address(ENTRY)
        self.largest_frame, self.ub_variables = executable.largest_frame, len(executable.ub_variables)
        self.work = executable.work.by_counter
        self.new_launch, self.free_launch = self.function("pm_new_launch", 1), self.function("pm_free_launch", 1)
        self.run_round, self.gather = self.function("pm_run_round", 4), self.function("pm_gather", 4)

    def function(self, name: str, words: int) -> Any:
        return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * words)(self._engine.get_function_address(name))


class Machine:
    """The cores of one launch. It must be closed."""

    def __init__(self, code: LinkedCode, start: StartingMemory, setup: Setup, gm: GlobalMemory) -> None:
        self._code, self._start = code, start
        self.core_words = np.zeros((setup.cores, CoreWord.COUNT), np.int64)
        self.gm_words = np.zeros((len(gm.arrays), GmWord.COUNT), np.int64)
        self.origins = np.zeros((Mark.END, 3), np.int64)
        self.passes = np.zeros((setup.cores, len(code.work)), np.int64)
        self.words = words = np.zeros(LaunchWord.COUNT, np.uint64)
        words[LaunchWord.CORES], words[LaunchWord.TILING_KEY] = setup.cores, setup.tiling_key % (1 << 64)
        words[LaunchWord.BLOCKS] = max(setup.blocks, setup.cores)
        words[LaunchWord.HAS_DATA], words[LaunchWord.ARRAYS] = gm.has_data, len(gm.arrays)
        words[LaunchWord.SURVIVED_UB_BYTES] = setup.device.chip.ub_total_bytes * setup.keep_going
        words[LaunchWord.ENTRY], words[LaunchWord.ARGUMENTS] = code.entry, start.arguments
        words[LaunchWord.LARGEST_FRAME], words[LaunchWord.UB_VARIABLES] = code.largest_frame, code.ub_variables
        words[LaunchWord.VARIABLE_COUNT], words[LaunchWord.IMAGE_SIZE] = len(start.variables), len(start.image) // 2
        words[LaunchWord.COUNTERS] = len(code.work)
        for word, table in (
            (LaunchWord.WORK_TABLE, code.work),
            (LaunchWord.PASSES, self.passes),
            (LaunchWord.CORE_WORDS, self.core_words),
            (LaunchWord.GM_WORDS, self.gm_words),
            (LaunchWord.ORIGINS, self.origins),
            (LaunchWord.VARIABLES, start.variables),
            (LaunchWord.IMAGE, start.image),
        ):
            words[word] = table.ctypes.data
        self._launch = code.new_launch(words.ctypes.data)

    def close(self) -> None:
        self._code.free_launch(self._launch)

    def run_round(self, cores: list[int], while_busy: Callable[[int], None]) -> list[list[int]]:
        """Runs each core until it stops, and returns the cores sorted into those with equal logs."""
        indices, position = _words(cores), 0
        while (position := self._code.run_round(self._launch, ctypes.addressof(indices), len(cores), position)) < len(
            cores
        ):
            while_busy(cores[position])
        if position == len(cores) + 1:
            return [cores]
        alike: dict[int, list[int]] = {}
        for core, first in zip(cores, self.core_words[cores, CoreWord.LIKE].tolist(), strict=True):
            alike.setdefault(first, []).append(core)
        return list(alike.values())

    def logs(self, cores: list[int]) -> tuple[bytes, Array]:
        """The words that these cores logged alike in their last round, and a row of varying words for each."""
        address, length, _, varying = self.core_words[cores[0], CoreWord.LOG : CoreWord.VARYING_LENGTH + 1].tolist()
        table, indices = np.empty((len(cores), varying), np.int64), _words(cores)
        if varying:
            self._code.gather(self._launch, ctypes.addressof(indices), len(cores), table.ctypes.data)
        return ctypes.string_at(address, 8 * length), table

    def work(self, cores: list[int]) -> bytes:
        """The scalar work before each entry of that log."""
        address, length = self.core_words[cores[0], CoreWord.WORK : CoreWord.WORK_LENGTH + 1].tolist()
        return ctypes.string_at(address, 8 * length)

    def shared(self, place: int) -> bytes:
        """The body of a vector scope, or a string."""
        address = int(self.words[LaunchWord.SHARED]) + 8 * place
        return ctypes.string_at(address + 8, 8 * ctypes.c_int64.from_address(address).value)


def _words(numbers: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(numbers)).from_buffer(array("q", numbers))
