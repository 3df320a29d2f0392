"""Locks that the pipes of a core pass to each other."""

from __future__ import annotations

import operator

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import PipeID
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.record.sync import CoreSync
from perfmodel.engine.source import here
from perfmodel.model.errors import fault


class Mutex:
    @staticmethod
    def lock(id: int, pipe: PipeID, blocking: bool = True) -> None:
        """Holds the pipe until the work that other pipes did before their `unlock` of this id has finished.

        A lock that is not `blocking` holds nothing, and only pairs with the `unlock` after it.
        """
        _mutexes().lock(_checked_id(id), _checked_pipe(pipe), here(), blocking=bool(blocking))

    @staticmethod
    def unlock(id: int, pipe: PipeID) -> None:
        _mutexes().unlock(_checked_id(id), _checked_pipe(pipe), here())


def alloc_mutex_id() -> int:
    """The lowest id that no queue, pool or earlier call has. Making or resetting a `TPipe` takes all ids back."""
    return _mutexes().take_mutexes(1, "alloc_mutex_id", here())[0]


def release_mutex_id(id: int) -> None:
    _mutexes().return_mutex(_checked_id(id))


def _mutexes() -> CoreSync:
    core = scalar_core()
    if not core.sync.figures.mutex_ids:
        raise unsupported(f"device {core.setup.device.name} has no mutexes; use set_flag and wait_flag")
    return core.sync


def _checked_id(mutex_id: int) -> int:
    number, count = operator.index(mutex_id), scalar_core().sync.figures.mutex_ids
    if not 0 <= number < count:
        raise fault("field_overflow", f"mutex ids are 0 to {count - 1}, not {number}", here())
    return number


def _checked_pipe(pipe: PipeID) -> int:
    if pipe is PipeID.PIPE_ALL:
        raise unsupported("a mutex is held by one pipe, not by PIPE_ALL")
    return int(pipe.value)
