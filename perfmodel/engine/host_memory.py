"""The memory of the machine that runs the model: how much a run may take, and how a shortage shows."""

from __future__ import annotations

import errno
import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from perfmodel.model.errors import InputError

MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0
"""Without it, Linux refuses a mapping that is larger than the machine's memory."""

_USABLE_SHARE = 0.9
_SCARCE_SHARE = 0.08
_HOARDED_SHARE = 0.1
_ALWAYS_FITS = 16 << 20
_WORKING_BYTES = 64 << 20
"""Kept free for the run itself. Some libraries crash, and do not raise, when the last bytes are gone."""
_LARGEST_REUSED_BLOCK = 24 << 20
_ROOT = Path("/")
_SHORTAGE_WORDS = ("can't start new thread", "failed to map segment", "cannot allocate memory")
"""Threads and shared libraries report a lack of memory by other exceptions than `MemoryError`."""
_REMEDY = "a timing-only run needs no memory for tensors"


class TensorsTooLarge(InputError, MemoryError):
    """Raised before anything is allocated."""


def lazy_pages(size: int) -> mmap.mmap:
    """Zeros that cost nothing until they are written, however much more they are than this machine has."""
    if sys.platform == "win32":
        return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | MAP_NORESERVE)


@cache
def reuse_freed_memory() -> None:
    """Keeps glibc from handing the memory of NumPy's temporary arrays back to the system, only to ask for it again.

    It keeps twice as much as the largest block that it has seen freed, of up to 32 MiB. This block is never touched.
    """
    bytes(_LARGEST_REUSED_BLOCK)


def check_room(needed: int) -> None:
    """A container ends a process that passes its limit without a word, so the limit has to be checked beforehand."""
    if needed > _ALWAYS_FITS:
        room, what = min(_limits(), default=(math.inf, ""))
        if needed + _WORKING_BYTES > room * _USABLE_SHARE:
            raise TensorsTooLarge(
                f"not enough memory: the tensors need {needed / 2**30:,.2f} GiB, and {what} {room / 2**30:,.2f} GiB "
                f"for them and the model together; {_REMEDY}"
            )


def hoarded_bytes(pid: int) -> int:
    """What a process and its children hold, if that is much and the machine is about to run out. Otherwise 0.

    A machine without free memory can freeze for minutes before its system ends a process, and may end another one.
    """
    import psutil

    machine = psutil.virtual_memory()
    if machine.available > machine.total * _SCARCE_SHARE:
        return 0
    held = 0
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for each in (process, *process.children(recursive=True)):
            held += each.memory_info().rss
    return held if held > machine.total * _HOARDED_SHARE else 0


def memory_shortage(error: BaseException) -> str | None:
    """A message for the user, if the exception means that memory ran out."""
    if isinstance(error, TensorsTooLarge):
        return str(error)
    is_shortage = (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (
            isinstance(error, RuntimeError | ImportError | OSError)
            and any(words in f"{error} {error.__context__}".lower() for words in _SHORTAGE_WORDS)
        )
    )
    if not is_shortage:
        return None
    detail = f" ({error})" if isinstance(error, MemoryError) and str(error) else ""
    return f"out of memory{detail}; {_REMEDY}"


def _limits() -> Iterator[tuple[float, str]]:
    if sys.platform == "win32":
        return
    page = os.sysconf("SC_PAGE_SIZE")
    yield os.sysconf("SC_PHYS_PAGES") * page, "this machine has"
    if sys.platform != "linux":
        return
    import resource

    with suppress(OSError):
        mapped, resident, shared, _, _, data, _ = map(int, (_ROOT / "proc/self/statm").read_text().split())
        for kind, pages in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield max(limit - pages * page, 0), "this process's limit (ulimit) leaves"
        for limit in _cgroup_limits():
            yield max(limit - (resident - shared) * page, 0), "this container's limit (cgroup) leaves"


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and of those above it, in either version of cgroups."""
    for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # A group without a limit has no such file, or "max" in it.
                    yield int((_ROOT / "sys/fs/cgroup" / mount / folder / name).read_text())
