"""Locks that pipes pass to each other. Each handover is recorded as a flag with an id beyond the flags' own."""

from __future__ import annotations

import operator

from perfmodel.ascendc.allocation import EVENT_IDS
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import PipeID
from perfmodel.ascendc.library_state import library_state
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.record.stream import Stream
from perfmodel.engine.source import here
from perfmodel.model.errors import fault
from perfmodel.model.program import SetFlag, WaitFlag

MUTEX_IDS = 28


class Mutex:
    @staticmethod
    def lock(id: int, pipe: PipeID) -> None:
        """Holds the pipe until the earlier holder's work before its `unlock` has finished."""
        core, state, number, site = scalar_core(), library_state(), _checked(id, pipe), here()
        if number in state.locked:
            message = f"mutex {number} is locked again before its unlock, and the device would wait for ever"
            raise fault("deadlock", message, site, state.locked[number][1])
        state.locked[number] = pipe.value, site
        if released := state.unlocked.pop(number, None):
            _address_to(core.stream, *released, pipe.value)
            core.issue(WaitFlag(pipe.value, site, "lock", released[1].pipe, EVENT_IDS + number))

    @staticmethod
    def unlock(id: int, pipe: PipeID) -> None:
        core, state, number = scalar_core(), library_state(), _checked(id, pipe)
        holder, locked_at = state.locked.pop(number, (None, None))
        if holder != pipe.value:
            message = f"{pipe.name} unlocks mutex {number}, which it does not hold"
            raise fault("queue_misuse", message, here(), locked_at)
        if core.stream.is_stuck:
            raise unsupported("unlock is not modelled while a wait_flag stands before its set_flag")
        release = SetFlag(pipe.value, here(), "unlock", pipe.value, EVENT_IDS + number)
        state.unlocked[number] = len(core.stream.commands), release
        core.issue(release)


def _address_to(stream: Stream, position: int, release: SetFlag, target: int) -> None:
    """An unlock learns which pipe it signals only from the next lock."""
    stream.raised[release.pipe, release.target, release.event].remove(release)
    release = stream.commands[position] = release._replace(target=target)
    stream.raised[release.pipe, target, release.event].append(release)


def _checked(mutex_id: int, pipe: PipeID) -> int:
    number = operator.index(mutex_id)
    if pipe is PipeID.PIPE_ALL:
        raise unsupported("a mutex is held by one pipe, not by PIPE_ALL")
    if not 0 <= number < MUTEX_IDS:
        raise fault("field_overflow", f"mutex ids are 0 to {MUTEX_IDS - 1}, not {number}", here())
    return number


def alloc_mutex_id() -> int:
    taken = library_state().mutex_ids
    for number in range(MUTEX_IDS):
        if number not in taken:
            taken.add(number)
            return number
    raise fault("queue_misuse", f"all {MUTEX_IDS} mutex ids are in use; release one first", here())


def release_mutex_id(id: int) -> None:
    library_state().mutex_ids.discard(operator.index(id))
