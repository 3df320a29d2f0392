"""Runs the cores of a launch in rounds. In each, a group's cores run until they need Python, and their log is played.

Cores run on past a `SyncAll`. They are held only when they come to need bytes that the others may still have to store.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import replace

from perfmodel.cpp.protocol import CoreWord, Event, GmWord, LaunchWord
from perfmodel.cpp.runtime.groups import AlikeCores
from perfmodel.cpp.runtime.launch_state import LaunchState
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.model.errors import Finding, KernelError, fault, ranges
from perfmodel.model.program import Copy, GlobalArray

_MOST_ROUNDS_IN_A_TURN = 1024


class Rounds:
    def __init__(self, launch: LaunchState) -> None:
        self._launch, self._heartbeat = launch, Heartbeat()
        self.groups = [AlikeCores(launch, list(range(launch.setup.cores)))]
        self._waiting = deque(self.groups)
        self._stored: set[int] = set()
        """The arrays that share a byte with one that some core has stored to."""
        self._running, self._busy_core = self.groups[0], -1
        arrays = launch.gm.arrays
        self._sharing = [{other.index for other in arrays if other.overlaps(array)} for array in arrays]
        for array in arrays:
            words = launch.machine.gm_words[array.index]
            words[GmWord.SIZE], words[GmWord.WRITABLE] = array.nbytes, array.writable
            words[GmWord.MAY_CHANGE] = any(arrays[index].writable for index in self._sharing[array.index])
            words[GmWord.DATA] = 0 if array.data is None else array.data.ctypes.data

    def run(self, heartbeat: Heartbeat) -> None:
        """Ends when every group is over or is held at a barrier for good."""
        self._heartbeat, held = heartbeat, 0
        while held < len(self._waiting):
            group = self._waiting.popleft()
            held = held + 1 if self._is_held(group) else 0
            self._take_turn(group)
            if group.error and group.error.findings[0].kind == "runaway":
                return
            if not group.is_over:
                self._waiting.append(group)
        if any(group.replay.has_started for group in self.groups):
            self._pass_barriers(self._barriers_met())
            for group in self.groups:
                if group.replay.has_started:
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
        machine, self._heartbeat.core = self._launch.machine, group.core
        group.start_round()
        self._running = group
        first, *others = machine.run_round(group.cores, self._note_busy)
        self._busy_core = -1
        parts = [group, *(self._part(group, cores) for cores in others)]
        if others:
            group.keep_only(first)
        for part in parts:
            if left := part.play_round():
                parts.append(self._part(part, left))
                part.keep_only(part.cores)
            self._stored.update(*(self._sharing[index] for index in part.replay.note_new_stores()))
        self._heartbeat.finished = int(machine.words[LaunchWord.ENDED])

    def _part(self, group: AlikeCores, cores: list[int]) -> AlikeCores:
        self.groups.append(part := group.split_off(cores))
        self._waiting.append(part)
        return part

    def _note_busy(self, core: int) -> None:
        self._busy_core, self._heartbeat.finished = core, int(self._launch.machine.words[LaunchWord.ENDED])

    def explain_runaway(self, finding: Finding) -> KernelError:
        """Adds the line. What a busy core has logged is played first, since a fault there may be why it is stuck."""
        word = self._running.core.last_word
        if self._busy_core >= 0:
            word = int(self._launch.machine.core_words[self._busy_core, CoreWord.BUSY_AT])
            self.groups.append(busy := self._running.split_off([self._busy_core]))
            busy.play_round()
            if busy.error:
                return busy.error
        return KernelError([replace(finding, locations=finding.locations or (self._launch.calls.site(word),))])

    def _serve(self, group: AlikeCores) -> None:
        event, detail = group.stopped_at
        if event == Event.NEED_UB:
            self._pass_barriers(len(group.core.barriers))
            if len(self.groups) > 1:
                copies = (command for command in group.replay.due() if type(command) is Copy)
                self._finish_stores(group, {copy.array for copy in copies if not copy.writes_gm})
            group.catch_up()
        elif event == Event.NEED_GM:
            self._prepare_array(group, self._launch.gm.arrays[detail])
        group.tell_cores()

    def _prepare_array(self, group: AlikeCores, array: GlobalArray) -> None:
        gm, words = self._launch.gm, self._launch.machine.gm_words[array.index]
        is_changed = array.index in self._stored
        if is_changed and not gm.has_data:
            words[GmWord.DATA] = 0
        elif is_changed:
            self._pass_barriers(len(group.core.barriers))
            self._finish_stores(None, [array.index])
            words[GmWord.TAGS] = gm.tags(array).ctypes.data if gm.taint(array)[0] else 0
        if array.starts_undefined and gm.has_data:
            words[GmWord.HISTORY] = gm.history(array).ctypes.data

    def _pass_barriers(self, count: int) -> None:
        for _ in range(self.groups[0].replay.phase, count):
            for group in self.groups:
                group.catch_up(passes_barrier=True)

    def _finish_stores(self, reader: AlikeCores | None, indices: Collection[int]) -> None:
        """Lets the groups other than `reader` catch up that have yet to store to these arrays."""
        wanted = set[int]().union(*(self._sharing[index] for index in indices if index in self._stored))
        for group in self.groups if wanted else ():
            if group is not reader and not wanted.isdisjoint(group.replay.due_stores):
                group.catch_up()

    def deadlock_of(self, group: AlikeCores) -> KernelError | None:
        """For a group that waits at a barrier which some cores never reach."""
        met = self._barriers_met()
        if len(group.core.barriers) == met:
            return None
        absent = sorted(core for other in self.groups if len(other.core.barriers) == met for core in other.cores)
        message = f"waits in SyncAll for core(s) {ranges(absent)}, which end without it; every core must reach it"
        return fault("deadlock", message, group.core.barriers[met])
