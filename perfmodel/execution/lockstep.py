"""Runs a kernel once for all cores that take the same path through it.

The block index is a `PerCore` number. When the kernel branches on it, the cores that disagree with the first
are set aside for another run. This is done only for a kernel that cannot tell: one that sees nothing mutable
and reads no value that a command wrote. The commands are exactly those of running core by core.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from perfmodel.ascendc.core import Core, Setup, running
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.dtypes import DType
from perfmodel.errors import KernelError
from perfmodel.execution.per_core import Group, operand_table
from perfmodel.execution.ranges import with_per_core_range
from perfmodel.execution.recording import Recording
from perfmodel.execution.values import element
from perfmodel.memory.global_memory import GlobalMemory
from perfmodel.program import GlobalArray, stored_arrays
from perfmodel.purity import Opaque, Snapshot
from perfmodel.symbolic import apply


class _NeedsOwnRun(BaseException):
    """The kernel did something that only a run on its own core can answer."""


class _Cores(Core):
    def __init__(self, setup: Setup, group: Group, read_arrays: set[GlobalArray]) -> None:
        super().__init__(setup, group.spread(group.cores))
        self._read_arrays = read_arrays

    def read_ub(self, address: int, dtype: DType, site: str) -> Any:
        raise _NeedsOwnRun

    def read_gm(self, array: GlobalArray, offset: Any, dtype: DType, site: str) -> Any:
        data = array.data
        if data is None:
            raise _NeedsOwnRun
        self._read_arrays.add(array)
        return apply(lambda position: element(data, position, dtype), offset)

    def meet_other_cores(self, site: str) -> None:
        pass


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
    read_arrays: set[GlobalArray] = set()
    waiting = list(range(setup.cores))
    while waiting:
        group = Group(waiting)
        core = _Cores(setup, group, read_arrays)
        own_args = [a if isinstance(a, GlobalAddress) or not arguments.mutable else deepcopy(a) for a in args]
        token = running.set(core)
        try:
            kernel(*own_args)
            core.finish()
            if arguments.mutable and Snapshot(tuple(own_args)).key != arguments.key:
                return None
            recording.add(core, group.cores, operand_table(core.stream.operands, group.cores))
        except KernelError as error:
            if read_arrays:
                return None
            recording.stop(core, group.cores, error)
        except (Exception, _NeedsOwnRun):
            return None  # core by core, the same error comes again with its true values and core
        finally:
            running.reset(token)
        waiting = sorted(group.left)
    recording.raise_if_stopped()
    if len({len(program.phase_ends) for program in recording.programs}) > 1:
        return None
    stored = stored_arrays(c for program in recording.programs for c in program.commands) if read_arrays else ()
    return None if any(gm.arrays[index].overlaps(array) for index in stored for array in read_arrays) else recording
