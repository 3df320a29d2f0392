"""Bytes of UB that a kernel uses although its SIMT threads' data cache lies there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from perfmodel.engine.checks.reserved_ub import first_to_write
from perfmodel.model.errors import Finding
from perfmodel.model.program import Buffer, Command, describe_address
from perfmodel.model.thread_calls import ThreadCall, ThreadCount


def overwritten_cache(
    commands: Sequence[Command], buffers: Sequence[Buffer], start: int, end: int
) -> Iterator[Finding]:
    """The cache takes at least the bytes from `start` to `end`. It matters only to threads that use GM."""
    if all(buffer.end <= start for buffer in buffers):
        return
    calls = (command for command in commands if type(command) is ThreadCall)
    user = next((call for call in calls if call.work.counts[..., ThreadCount.GM_INSTRUCTIONS].any()), None)
    if user and (victim := first_to_write(list(dict.fromkeys(commands)), start, end)):
        command, address = victim
        message = (
            f"{command.name} writes {describe_address(buffers, address)} above {start // 1024} KiB, where the threads "
            f"of {user.work.function} have their data cache; keep the buffers within {start // 1024} KiB"
        )
        yield Finding("ub_overflow", message, tuple(dict.fromkeys((command.site, user.site))))
