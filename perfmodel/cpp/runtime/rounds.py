"""Runs the cores of a launch in rounds. In each, a group's cores run until they need Python, and their log is played.

Cores run on past a `SyncAll`. They are held only when they come to need bytes that the others may still have to store.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

from perfmodel.cpp.protocol import CoreWord, Event, GmWord, LaunchWord
from perfmodel.cpp.runtime.compiled_core import LaunchState
from perfmodel.cpp.runtime.groups import AlikeCores
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.model.errors import KernelError, fault, ranges
from perfmodel.model.program import GlobalArray, stored_arrays

_MOST_ROUNDS_IN_A_TURN = 1024


class Rounds:
    def __init__(self, launch: LaunchState, progress: Heartbeat) -> None:
        self._launch, self._progress = launch, progress
        self.groups = [AlikeCores(launch, list(range(launch.setup.cores)))]
        self._waiting = deque(self.groups)
        self.last_word = 0
        """Where a core was seen last."""
        arrays = launch.gm.arrays
        for array in arrays:
            words = launch.machine.gm_words[array.index]
            words[GmWord.SIZE], words[GmWord.WRITABLE] = array.nbytes, array.writable
            words[GmWord.MAY_CHANGE] = any(other.writable and other.overlaps(array) for other in arrays)
            words[GmWord.DATA] = 0 if array.data is None else array.data.ctypes.data

    def run(self) -> None:
        """Ends when every group is over or is held at a barrier for good."""
        held = 0
        while held < len(self._waiting):
            group = self._waiting.popleft()
            held = held + 1 if self._is_held(group) else 0
            self._take_turn(group)
            if group.error and group.error.findings[0].kind == "runaway":
                return
            if not group.is_over:
                self._waiting.append(group)
        if any(group.is_replaying for group in self.groups):
            self._pass_barriers(self._barriers_met())
            for group in self.groups:
                if group.is_replaying:
                    group.catch_up()

    def _barriers_met(self) -> int:
        return min(len(group.core.barriers) for group in self.groups)

    def _is_held(self, group: AlikeCores) -> bool:
        needs_bytes = group.stopped_at[0] in (Event.NEED_UB, Event.NEED_GM)
        return needs_bytes and bool(group.core.barriers) and len(group.core.barriers) > self._barriers_met()

    def _take_turn(self, group: AlikeCores) -> None:
        """A group that comes back to the same places in GM may be polling them, so the others get their turn."""
        seen: set[bytes] = set()
        for _ in range(_MOST_ROUNDS_IN_A_TURN):
            if group.is_over or self._is_held(group):
                return
            self._serve(group)
            if group.is_over:
                return
            self._round(group)
            if group.varying and group.varying in seen and self._waiting:
                return
            seen.add(group.varying)

    def _round(self, group: AlikeCores) -> None:
        machine, self._progress.core = self._launch.machine, group.core
        group.start_round()
        first, *others = machine.run_round(group.cores, self._note_busy)
        parts = [group, *(self._part(group, cores) for cores in others)]
        if others:
            group.keep_only(first)
        for part in parts:
            if left := part.play_round():
                parts.append(self._part(part, left))
                part.keep_only(part.cores)
        self.last_word, self._progress.finished = group.core.last_word, int(machine.words[LaunchWord.ENDED])

    def _part(self, group: AlikeCores, cores: list[int]) -> AlikeCores:
        self.groups.append(part := group.split_off(cores))
        self._waiting.append(part)
        return part

    def _note_busy(self, core: int) -> None:
        machine = self._launch.machine
        self.last_word = int(machine.core_words[core, CoreWord.BUSY_AT])
        self._progress.finished = int(machine.words[LaunchWord.ENDED])

    def _serve(self, group: AlikeCores) -> None:
        event, detail = group.stopped_at
        if event == Event.NEED_UB:
            self._pass_barriers(len(group.core.barriers))
            self._finish_stores(group, group.pending_loads() if len(self.groups) > 1 else ())
            group.catch_up()
        elif event == Event.NEED_GM:
            self._prepare_array(group, self._launch.gm.arrays[detail])
        group.tell_cores()

    def _prepare_array(self, group: AlikeCores, array: GlobalArray) -> None:
        gm, words = self._launch.gm, self._launch.machine.gm_words[array.index]
        is_changed = any(gm.arrays[index].overlaps(array) for other in self.groups for index in other.stored())
        if is_changed and not gm.has_data:
            words[GmWord.DATA] = 0
        elif is_changed:
            self._pass_barriers(len(group.core.barriers))
            self._finish_stores(None, [array.index])
            words[GmWord.TAGS] = gm.tags(array).ctypes.data if gm.taint(array)[0] else 0
        if array.starts_undefined and gm.has_data:
            words[GmWord.HISTORY] = gm.history(array).ctypes.data

    def _pass_barriers(self, count: int) -> None:
        for phase in range(self.groups[0].phase, count):
            for group in self.groups:
                if group.phase == phase:
                    group.catch_up(passes_barrier=True)

    def _finish_stores(self, reader: AlikeCores | None, indices: Collection[int]) -> None:
        """Lets the groups other than `reader` catch up that have yet to store to these arrays."""
        arrays = self._launch.gm.arrays
        for group in self.groups if indices else ():
            if group is not reader and any(
                arrays[stored].overlaps(arrays[index]) for stored in stored_arrays(group.pending()) for index in indices
            ):
                group.catch_up()

    def deadlock_of(self, group: AlikeCores) -> KernelError | None:
        """For a group that waits at a barrier which some cores never reach."""
        met = self._barriers_met()
        if len(group.core.barriers) == met:
            return None
        absent = sorted(core for other in self.groups if len(other.core.barriers) == met for core in other.cores)
        message = f"waits in SyncAll for core(s) {ranges(absent)}, which end without it; every core must reach it"
        return fault("deadlock", message, group.core.barriers[met])
