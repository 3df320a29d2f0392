"""Runs a kernel once for all cores that take the same path through it.

The block index is a `PerCore` number. When the kernel branches on it, the cores that disagree with the first
are set aside for another run. This is done only for a kernel that cannot tell: one that sees nothing mutable
and reads no value that went through an array that it stores to. The commands are exactly those of running core by core.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from perfmodel.engine.record.backlog import Backlog, known
from perfmodel.engine.record.core import Core, Setup, running
from perfmodel.engine.record.lookahead import Lookahead, NeedsOwnRun, Reads
from perfmodel.engine.record.per_core import Group, operand_table
from perfmodel.engine.record.purity import Opaque, Snapshot
from perfmodel.engine.record.ranges import with_per_core_range
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.values import Unknown, element
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import KernelError
from perfmodel.model.program import GlobalArray
from perfmodel.model.symbolic import apply


class _Cores(Core):
    def __init__(self, setup: Setup, group: Group, reads: Reads) -> None:
        super().__init__(setup, group.spread(group.cores))
        self._group, self._reads, self._backlog = group, reads, Backlog(self.stream)
        self.lookahead: Lookahead | None = None

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        self.lookahead = self.lookahead or Lookahead(self, self._group, self._reads, self._backlog)
        return self.lookahead.read(address, dtype, site)

    def read_gm(self, array: GlobalArray, offset: Any, dtype: DType, site: str) -> Any:
        data = array.data
        if data is None:
            return Unknown(site)
        self._reads.add({array.index}, self._backlog.newly_stored())
        return apply(lambda position: element(data, position, dtype), offset)

    def meet_other_cores(self, site: str) -> None:
        pass

    def finish(self) -> None:
        super().finish()
        self._reads.add(set(), self._backlog.newly_stored())


def record_in_lockstep(
    kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory
) -> Recording | None:
    """None if the kernel must run core by core, as it also does under a debugger."""
    try:
        if setup.cores == 1 or sys.gettrace() is not None or Snapshot(kernel).mutable:
            return None
        arguments = Snapshot(tuple(args))
    except Opaque:
        return None
    recording, kernel = Recording(), with_per_core_range(kernel)
    reads, waiting = Reads(gm), list(range(setup.cores))
    while waiting:
        group = Group(waiting)
        core = _Cores(setup, group, reads)
        own_args = [deepcopy(arg) for arg in args] if arguments.mutable else args
        token = running.set(core)
        try:
            kernel(*own_args)
            core.finish()
            if arguments.mutable and Snapshot(tuple(own_args)).key != arguments.key:
                return None
            recording.add(core, group.cores, operand_table(known(core.stream.operands), group.cores))
        except KernelError as error:
            if reads.loaded or reads.groups:
                return None
            recording.stop(core, group.cores, error)
        except (Exception, NeedsOwnRun):
            return None  # core by core, the same error comes again with its true values and core
        finally:
            running.reset(token)
            core.lookahead = None
        waiting = sorted(group.left)
    recording.raise_if_stopped()
    return recording if len({len(program.phase_ends) for program in recording.programs}) == 1 else None
