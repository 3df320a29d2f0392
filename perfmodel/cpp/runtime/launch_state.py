"""What the cores of one launch share, and what a kernel keeps from launch to launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from perfmodel.ascendc.functions import VectorFunction
from perfmodel.cpp.lowering.sites import Executable
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.cpp.runtime.entry_arguments import StartingMemory
from perfmodel.cpp.runtime.machine import LinkedCode, Machine
from perfmodel.cpp.runtime.problems import Problems
from perfmodel.cpp.runtime.scopes import ScopeBody
from perfmodel.cpp.simt.launch_threads import LaunchThreads
from perfmodel.cpp.simt.limits import check_launch
from perfmodel.engine.record.core import Setup
from perfmodel.engine.replay.global_memory import GlobalMemory

_MOST_KEPT_BODY_BYTES = 64 << 20

TracedScope = tuple[ScopeBody, VectorFunction[...]]


class LoadedKernel:
    def __init__(self, executable: Executable) -> None:
        self.code, self.calls = LinkedCode(executable), Calls(executable.source)
        self._scopes: dict[tuple[int, bytes], TracedScope] = {}
        self._body_bytes = 0

    def scope(self, word: int, words: bytes) -> TracedScope:
        """The same function for the same body, so that its trace is found again."""
        found = self._scopes.get((word, words))
        if found is None or found[0].log.uses_addresses:
            self._body_bytes += len(words)
            if self._body_bytes > _MOST_KEPT_BODY_BYTES:
                self._scopes, self._body_bytes = {}, 0
            body = ScopeBody(self.calls.scope_name(word), self.calls, words, in_library=self.calls.in_library(word))
            found = self._scopes[word, words] = body, VectorFunction(body)
        return found


def _table(executable: Executable, number: int) -> tuple[str, bytes]:
    start, size, _, described = executable.variables[number]
    return executable.source.variables[described].name, executable.image[start : start + size]


class LaunchState:
    """It must be closed."""

    def __init__(
        self, executable: Executable, loaded: LoadedKernel, arguments: Sequence[Any], setup: Setup, gm: GlobalMemory
    ) -> None:
        self.source, self.calls, self.setup, self.gm = executable.source, loaded.calls, setup, gm
        self.gm_tables = {number: gm.add_constant(*_table(executable, number)) for number in executable.gm_tables}
        """By their numbers as variables. The scalar unit reads the core's own copy, and copies read these."""
        self.start = StartingMemory(executable, arguments)
        check_launch(executable, setup)
        self.ub_variables, self.static_ub_bytes = executable.ub_variables, executable.static_ub_bytes
        self.machine = Machine(loaded.code, self.start, setup, gm)
        self.problems = Problems(self.source, self.calls, self.start, self.machine.origins)
        self.threads = executable.threads and LaunchThreads(
            executable, loaded.code, self.machine, self.calls, setup, gm
        )
        self._loaded = loaded
        self._scopes: dict[tuple[int, int], TracedScope] = {}

    def origin_of(self, mark: int) -> str:
        return self.problems.origin_of(mark)

    def close(self) -> None:
        self.machine.close()
        if self.threads:
            self.threads.close()

    def scope(self, word: int, place: int) -> TracedScope:
        """By the first word of its log entry, and the place of its body."""
        if (word, place) not in self._scopes:
            self._scopes[word, place] = self._loaded.scope(word, self.machine.shared(place))
        return self._scopes[word, place]
