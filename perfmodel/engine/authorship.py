"""Whose code a frame or a module is: this package's or the user's.

Every such test is here, because each goes by a module's name and would break silently if modules moved.
"""

from __future__ import annotations

import sys
from types import FrameType

_PACKAGE = __name__.partition(".")[0]
_LAUNCHER = f"{_PACKAGE}.engine.record"
_COMPILED = f"{_PACKAGE}.cpp.runtime"
_LANGUAGE = (
    f"{_PACKAGE}.ascendc",
    *(f"{_LAUNCHER}.{name}" for name in ("per_core", "stream", "queues", "sync", "ub_allocation")),
    f"{_PACKAGE}.model.symbolic",
    f"{_COMPILED}.machine",
)


def is_own_module(name: str) -> bool:
    return name.startswith(f"{_PACKAGE}.")


def is_kernel_language(module: str) -> bool:
    return module.startswith(f"{_PACKAGE}.ascendc.")


def _module_of(frame: FrameType) -> str:
    name: str = frame.f_globals.get("__name__", "")
    return name


def is_own_frame(frame: FrameType) -> bool:
    return is_own_module(_module_of(frame))


def is_users_frame(frame: FrameType) -> bool:
    """Neither this package, nor the compiler or the standard library working for it."""
    package = _module_of(frame).partition(".")[0]
    is_generated = package.startswith("namedtuple_")
    return not (package in (_PACKAGE, "llvmlite") or package in sys.stdlib_module_names or is_generated)


def is_kernels_work(frame: FrameType) -> bool:
    """The kernel itself or a call of the kernel language, as opposed to compiling or replaying."""
    return is_users_frame(frame) or _module_of(frame).startswith(_LANGUAGE)


def starts_kernel(frame: FrameType) -> bool:
    """The frame that called the kernel. Frames beyond it belong to the host program."""
    return _module_of(frame) in (f"{_LAUNCHER}.lockstep", f"{_LAUNCHER}.core_by_core", f"{_COMPILED}.groups")
