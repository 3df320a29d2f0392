"""Runs the cores of a launch in rounds. In each, a group's cores run until they need Python, and their log is played.

Cores run on past a `SyncAll` or a wait for a flag. They are held only when they come to need bytes that the others may
still have to store.
"""

from __future__ import annotations

from dataclasses import replace

from perfmodel.cpp.protocol import CoreWord, Event, GmWord, LaunchWord
from perfmodel.cpp.runtime.groups import AlikeCores
from perfmodel.cpp.runtime.launch_state import LaunchState
from perfmodel.engine.record.exchange import Exchange
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.model.errors import Finding, KernelError, fault, ranges
from perfmodel.model.program import GlobalArray


class Rounds:
    def __init__(self, launch: LaunchState) -> None:
        self._launch, self._heartbeat = launch, Heartbeat()
        self.groups = [AlikeCores(launch, list(range(launch.setup.cores)))]
        self.exchange, self._needs_others = Exchange(launch.setup, launch.gm), False
        self.exchange.participants += self.groups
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
        """Ends when every group is over or waits for good."""
        self._heartbeat, exchange = heartbeat, self.exchange
        while not all(group.is_over for group in self.groups):
            has_run = False
            for group in self.groups:  # The list grows as groups part.
                has_run |= not group.is_over and exchange.may_run(group) and self._take_turn(group)
                if group.error and group.error.findings[0].kind == "runaway":
                    return
            if any(not group.is_over for group in self.groups) and not self._end_round(has_run):
                return
        if any(group.replay.has_started or group.core.hands_over for group in self.groups):
            while self._end_round(False):
                pass
            for group in self.groups:
                if group.replay.has_started:
                    exchange.catch_up(group)

    def _end_round(self, has_run: bool) -> bool:
        """Barriers alone are no reason to run commands early, so it does nothing until some group needs bytes."""
        if not (self._needs_others or self.exchange.has_sleepers) and any(not group.is_over for group in self.groups):
            return has_run
        self._needs_others = False
        return self.exchange.end_round(has_run=has_run, gives_up=any(group.error for group in self.groups))

    def _barriers_met(self) -> int:
        return min(len(group.core.barriers) for group in self.groups)

    def _take_turn(self, group: AlikeCores) -> bool:
        """Runs a group until it has to let the others run. False if it could not even start."""
        has_run = False
        while not group.is_over and self._serve(group):
            has_drawn = group.core.awaits_atomic and not self.exchange.was_idle(group)
            self._round(group)
            has_run = True
            # After an atomic operation, one group would otherwise draw all the tickets of a shared counter.
            if has_drawn:
                group.polling.start_again()
            if self._waits_for_others(group) or has_drawn:
                break
        return has_run

    def _waits_for_others(self, group: AlikeCores) -> bool:
        """Whether its turn ends. It is put to sleep if it spins."""
        core = group.core
        if not (group.stopped_at[0] in (Event.NEED_UB, Event.NEED_GM) or core.awaits_atomic) or core.setup.cores == 1:
            return False
        if core.last_word == Event.NEED_GM:  # Without a site, it comes from SIMT threads that poll for another core.
            for other in self.groups:
                self.exchange.catch_up(other)
            return True
        site = self._launch.calls.site(core.last_word)
        loop = self._launch.source.waiting_loop_at(site)
        trip = group.polling.spin_at((core.last_word, group.varying), in_waiting_loop=loop is not None)
        if trip and self.exchange.put_to_sleep(group, trip, site, loop):
            group.polling.start_again()
            return True
        return bool(loop or site in self.exchange.log.spun_at) and group.polling.has_new_flag(group.commands_run)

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
            self._heartbeat.core = part.core
            if left := part.play_round():
                parts.append(self._part(part, left))
                part.keep_only(part.cores)
            self.exchange.note_reads(part)
            self._stored.update(*(self._sharing[index] for index in part.replay.note_new_stores()))
        self._heartbeat.finished = int(machine.words[LaunchWord.ENDED])

    def _part(self, group: AlikeCores, cores: list[int]) -> AlikeCores:
        self.groups.append(part := group.split_off(cores, self._heartbeat))
        self.exchange.participants.append(part)
        return part

    def _note_busy(self, core: int) -> None:
        self._busy_core, self._heartbeat.finished = core, int(self._launch.machine.words[LaunchWord.ENDED])

    def explain_runaway(self, finding: Finding) -> KernelError:
        """Adds the line. What a busy core has logged is played first, since a fault there may be why it is stuck."""
        word = self._running.core.last_word
        if self._busy_core >= 0:
            word = int(self._launch.machine.core_words[self._busy_core, CoreWord.BUSY_AT])
            self.groups.append(busy := self._running.split_off([self._busy_core], self._heartbeat))
            busy.play_round()
            if busy.error:
                return busy.error
        return KernelError([replace(finding, locations=finding.locations or (self._launch.calls.site(word),))])

    def _serve(self, group: AlikeCores) -> bool:
        """Gives the cores what they stopped for. False if other cores must run first, or if a fault has come up."""
        (event, detail), core = group.stopped_at, group.core
        if event in (Event.NEED_UB, Event.NEED_GM) and core.barriers and len(core.barriers) > self._barriers_met():
            return False
        needs_bytes = event == Event.NEED_UB or core.awaits_atomic
        if event == Event.NEED_GM and self._launch.gm.has_data:
            has_stored = not self._sharing[detail].isdisjoint(group.replay.due_stores)
            needs_bytes = has_stored or core.hands_over or (detail in self._stored and bool(core.barriers))
        if needs_bytes and not self.exchange.catch_up(group):
            self._needs_others = True
            return False
        if event == Event.NEED_UB and not group.replay.has_started:
            group.run_commands(0)  # It has issued nothing yet, and needs its UB all the same.
        elif event == Event.NEED_GM:
            self._prepare_array(self._launch.gm.arrays[detail])
        group.tell_cores(
            [self.exchange.found[each] for each in group.cores] if core.awaits_atomic and not group.error else None
        )
        return not group.error

    def _prepare_array(self, array: GlobalArray) -> None:
        gm, words = self._launch.gm, self._launch.machine.gm_words[array.index]
        if array.index in self._stored and not gm.has_data:
            words[GmWord.DATA] = 0
        elif array.index in self._stored:
            words[GmWord.TAGS] = gm.tags(array).ctypes.data if gm.taint(array)[0] else 0
        if array.starts_undefined and gm.has_data:
            words[GmWord.HISTORY] = gm.history(array).ctypes.data

    def deadlock_of(self, group: AlikeCores) -> KernelError | None:
        """For a group that waits for a flag that never comes, or at a barrier which some cores never reach."""
        if cause := self.exchange.deadlock_of(group):
            return cause
        met = self._barriers_met()
        if len(group.core.barriers) == met or any(map(self.exchange.deadlock_of, self.groups)):
            return None
        absent = sorted(core for other in self.groups if len(other.core.barriers) == met for core in other.cores)
        message = f"waits in SyncAll for core(s) {ranges(absent)}, which end without it; every core must reach it"
        return fault("deadlock", message, group.core.barriers[met])
