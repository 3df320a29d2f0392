"""All the checks of a launch, in the order in which their findings are listed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from perfmodel.engine.checks.across_cores import OrderAcrossCores
from perfmodel.engine.checks.gm_races import gm_races
from perfmodel.engine.checks.hazards import hazards
from perfmodel.engine.checks.nd_cache import stale_nd_loads
from perfmodel.engine.checks.order import order_of
from perfmodel.engine.checks.races import Precedence
from perfmodel.engine.checks.resets import races_across_resets
from perfmodel.engine.checks.scalar_cache import scalar_cache_findings
from perfmodel.engine.checks.scalar_hazards import scalar_hazards
from perfmodel.engine.checks.ub_races import ub_races
from perfmodel.engine.checks.undefined import stored_undefined
from perfmodel.engine.checks.unwritten import never_written
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.device import Device
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.program import GlobalArray, Program
from perfmodel.model.thread_accesses import with_rivals_of_copies, with_thread_stores


class Checks:
    """Works out the order and the GM accesses of some programs, which timing needs too."""

    def __init__(
        self, programs: Sequence[Program], arrays: Sequence[GlobalArray], device: Device, *, auto_sync: bool
    ) -> None:
        self._programs, self._arrays, self._device, self._auto_sync = programs, arrays, device, auto_sync
        self.orders = [order_of(program, auto_sync=auto_sync) for program in programs]
        self.accesses = GmAccesses.of(programs, arrays)
        self._rivals = with_rivals_of_copies(self.accesses, programs, arrays)
        self._precedences = [Precedence(*pair, auto_sync=auto_sync) for pair in zip(programs, self.orders, strict=True)]
        self._across = OrderAcrossCores.of(self._precedences)

    @cached_property
    def all_stores(self) -> GmAccesses:
        """The accesses, and with them the stores of SIMT threads."""
        return with_thread_stores(self.accesses, self._programs, self._arrays)

    @cached_property
    def _possible_gm_races(self) -> list[Finding]:
        return gm_races(self._rivals, self._precedences, self._across, self._arrays)

    def contested_arrays(self) -> set[int]:
        """The indices of the arrays whose result may depend on the order in which the cores run."""
        if self._possible_gm_races:
            return {array.index for array in self.accesses.written_arrays(self._arrays)}
        return set(np.unique(self.accesses.array[self.accesses.atomic > 0]).tolist())

    def ordering(self, gm: GlobalMemory | None = None) -> list[Finding]:
        """Races and missing flushes. They come first, since curing them often removes the other findings."""
        in_gm = self._possible_gm_races
        if in_gm and gm is not None and gm.has_data:
            in_gm = gm_races(self._rivals, self._precedences, self._across, self._arrays, gm)
        line_bytes = self._device.scalar.cache_line_bytes
        return [
            *(finding for each in self._precedences for finding in self._within_core(each)),
            *in_gm,
            *scalar_cache_findings(self._rivals, self._precedences, self._across, self._arrays, line_bytes),
            *stale_nd_loads(self.accesses, self._programs, self._arrays),
        ]

    def _within_core(self, precedence: Precedence) -> list[Finding]:
        races = ub_races(precedence) or races_across_resets(precedence.program, auto_sync=self._auto_sync)
        return [*races, *hazards(precedence.program), *scalar_hazards(precedence.program)]

    def contents(self, gm: GlobalMemory) -> list[Finding]:
        """Undefined and unwritten bytes in the arrays, once the replay has ended."""
        return [
            *stored_undefined(gm, self.all_stores, self._programs),
            *never_written(self._arrays, self.all_stores, self._programs, has_data=gm.has_data),
        ]
