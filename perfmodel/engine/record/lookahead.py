"""What `get_value` finds in the UB of cores that run in lockstep.

Their commands run ahead of the real replay, without their stores to GM, so the attempt can be dropped at any point.
That gives the true values as long as no core loads an array that any core stores to.
"""

from __future__ import annotations

from typing import Any

from perfmodel.engine.record.backlog import Backlog
from perfmodel.engine.record.core import Core
from perfmodel.engine.record.per_core import LockstepGroup, operand_table
from perfmodel.engine.record.values import Unknown
from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.programs import can_track_without_data
from perfmodel.model.dtypes import DType
from perfmodel.model.errors import KernelError
from perfmodel.model.program import Copy

_MOST_GROUPS = 4
"""Tilings have a few kinds of core. More means that the values themselves part the cores."""


class LeftLockstep(BaseException):
    """The kernel must run core by core. The text completes "because ..."."""


class Reads:
    """What the values read so far rest on, over all groups of a launch."""

    def __init__(self, gm: GlobalMemory) -> None:
        self.gm = GlobalMemory(gm.arrays, has_data=gm.has_data, keeps_stores=False)
        self.loaded: set[int] = set()
        self._stored: set[int] = set()
        self.groups = 0

    def add(self, loaded: set[int], stored: set[int]) -> None:
        """Gives up as soon as a value may be stale: a kernel that polls a flag would otherwise never see it."""
        if not (loaded <= self.loaded and stored <= self._stored):
            self.loaded |= loaded
            self._stored |= stored
            for array in (self.gm.arrays[index] for index in sorted(self.loaded)):
                if any(array.overlaps(self.gm.arrays[index]) for index in self._stored):
                    raise LeftLockstep(f"it reads single values, and both loads and stores '{array.name}'")


class Lookahead:
    def __init__(self, core: Core, group: LockstepGroup, reads: Reads, backlog: Backlog) -> None:
        reads.groups += 1
        if reads.groups > _MOST_GROUPS:
            raise LeftLockstep(f"the values that it reads send the cores down over {_MOST_GROUPS} paths")
        self._core, self._group, self._reads, self._backlog = core, group, reads, backlog
        # Without data, undefined bytes are followed on one core alone.
        self._cores = group.cores if reads.gm.has_data else group.cores[:1]
        self._memory = CoreMemory(core.setup.device.chip.ub_total_bytes, tracking=True, cores=len(self._cores))

    def read(self, address: int, dtype: DType, site: str) -> Any:
        has_data, group = self._reads.gm.has_data, self._group
        if has_data and len(group.cores) < len(self._cores):
            self._memory.keep([self._cores.index(core) for core in group.cores])
            self._cores = group.cores
        if not self._backlog.leaves_alone(address, dtype.size):
            self._catch_up()
        if self._core.stream.is_stuck or self._memory.holds_undefined(address, dtype.size):
            raise LeftLockstep(f"the value read at {site} is undefined, or held up by a flag")
        return group.spread(self._memory.elements(address, dtype)) if has_data else Unknown(site)

    def _catch_up(self) -> None:
        reads, (commands, operands) = self._reads, self._backlog.take()
        loaded = {command.array for command in commands if type(command) is Copy and not command.writes_gm}
        reads.add(loaded, self._backlog.newly_stored())
        if not (reads.gm.has_data or can_track_without_data(commands)):
            raise LeftLockstep("it reads single values behind masks or indices that come from data")
        script = write_script(commands, reads.gm, tracking=True)
        try:
            self._memory.run(script, operand_table(operands, self._group.cores), self._core.buffers)
        except KernelError:
            raise LeftLockstep("an index left its tensor") from None
