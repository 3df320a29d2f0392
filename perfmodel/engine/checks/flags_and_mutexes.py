"""Findings about flags and mutexes: ids that run out, calls that do not pair up, and pipes that wait for ever."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from perfmodel.model.errors import Finding, KernelError, fault
from perfmodel.model.handovers import CoreWait
from perfmodel.model.pipes import Pipe
from perfmodel.model.program import AcquireMutex, Command, SetFlag, WaitFlag

_MISUSE = "queue_misuse"


def _flag_name(pipes: Sequence[Pipe], command: SetFlag | WaitFlag) -> str:
    source, target, event = command.flag
    return f"flag {pipes[source].name}_{pipes[target].name} id {event}"


def no_event_id(source: Pipe, target: Pipe, ids: int, site: str, *, queues_use_flags: bool) -> KernelError:
    fix = (
        f"Every slot that is freed or enqueued holds one, so keep to {ids} slots over all queues of one position"
        if queues_use_flags
        else "Give one back with release_event_id"
    )
    return fault(_MISUSE, f"all {ids} ids of flag {source.name}_{target.name} are in use. {fix}", site)


def no_mutex_id(taker: str, wanted: int, left: int, ids: int, site: str) -> KernelError:
    message = (
        f"{taker} needs {wanted} of all {ids} mutex ids, and {left} are left. Each slot of a queue takes one, as does "
        "each alloc_mutex_id, and a TBufPool takes its buf_id_size; use fewer slots, or a TBuf where no queue is needed"
    )
    return fault(_MISUSE, message, site)


def set_twice(pipes: Sequence[Pipe], first: SetFlag, second: SetFlag, *, is_spaced: bool) -> Finding:
    """`is_spaced` means that work on their pipe lies between the two, on a chip whose own operators do that."""
    queued = first.slot is not None or second.slot is not None
    fix = "a queue uses this id: take one from alloc_event_id" if queued else "wait for it, or use another id"
    message = f"{_flag_name(pipes, second)} is set again before any wait, which is undefined; {fix}"
    if is_spaced:
        doubt = ". It works as long as the first wait comes before the work between the two has ended"
        return Finding(_MISUSE, message + doubt, (first.site, second.site), "warning")
    return Finding(_MISUSE, message, tuple(dict.fromkeys((first.site, second.site))))


def flags_left_set(pipes: Sequence[Pipe], sets: Iterable[SetFlag]) -> Iterator[Finding]:
    """One finding for each line. The flags of queues are left out, since the `TPipe` waits for those itself."""
    left: dict[str, list[str]] = {}
    for command in sets:
        if command.slot is None:
            left.setdefault(command.site, []).append(_flag_name(pipes, command))
    for site, flags in left.items():
        first, *others = dict.fromkeys(flags)
        also = f", and so for {', '.join(others)}" if others else ""
        message = f"{first} is still set when the kernel ends; add its wait_flag{also}"
        yield Finding(_MISUSE, message, (site,), count=len(flags))


def locked_twice(mutex: int, *sites: str) -> KernelError:
    message = f"mutex {mutex} is locked again before its unlock, and the device would wait for ever"
    return fault("deadlock", message, *sites)


def queue_meets_lock(mutex: int, queue: str, *sites: str) -> KernelError:
    message = (
        f"a slot of '{queue}' uses mutex {mutex} while the kernel has it locked, and the device would wait for ever; "
        "take the id from alloc_mutex_id, after making the TPipe"
    )
    return fault("deadlock", message, *sites)


def unlocked_without_lock(pipe: Pipe, mutex: int, *sites: str | None) -> KernelError:
    return fault(_MISUSE, f"PIPE_{pipe.name} unlocks mutex {mutex}, which it does not hold", *sites)


def left_locked(mutex: int, site: str) -> Finding:
    return Finding(_MISUSE, f"mutex {mutex} is still locked when the kernel ends; add its unlock", (site,))


def deadlock(
    pipes: Sequence[Pipe], done: Sequence[Command], blocked: Mapping[int, Sequence[tuple[int, Command]]]
) -> KernelError:
    """`blocked` has the commands that each stuck pipe cannot run, with their places in program order."""
    issued = [*done, *(command for waiting in blocked.values() for _, command in waiting)]
    counts = Counter((type(c), c.flag) for c in issued if isinstance(c, SetFlag | WaitFlag))
    heads = sorted((waiting[0] for waiting in blocked.values()), key=lambda head: head[0])
    reasons = []
    for place, wait in heads:
        if type(wait) is AcquireMutex:
            awaited = f"mutex {wait.mutex}, whose earlier user is stuck"
        elif type(wait) is CoreWait and wait.channel:
            awaited = f"{wait.channel.name}, which this core has not set; each must set it, on a pipe that can go on"
        else:
            assert type(wait) is WaitFlag
            stuck = (at for at, c in blocked.get(wait.source, ()) if type(c) is SetFlag and c.flag == wait.flag)
            set_at = next(stuck, None)
            cause = "add the missing set_flag" if set_at is None else f"the set is stuck on {pipes[wait.source].name}"
            if set_at is not None and set_at > place:
                cause += " and comes only after this wait; prime the flag with a set_flag before it"
            tally = f"{counts[SetFlag, wait.flag]} set, {counts[WaitFlag, wait.flag]} waited for"
            awaited = f"{_flag_name(pipes, wait)} ({tally}; {cause})"
        reasons.append(f"{pipes[wait.pipe].name} waits in {wait.name} for {awaited}")
    return fault("deadlock", "; ".join(reasons), *(wait.site for _, wait in heads))
