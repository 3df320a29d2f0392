"""Runs Ascend C source by translating it to the kernel language."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from perfmodel.frontend.loading import Kernel
from perfmodel.frontend.translation import PathLike, read

__all__ = ["Kernel", "load_source", "translate"]


def load_source(
    path: PathLike,
    entry: str | None = None,
    include_dirs: Sequence[PathLike] = (),
    defines: Mapping[str, Any] | None = None,
) -> Kernel:
    """The kernel in a C++ file, ready for `launch` or a `Job`.

    `entry` names it if the file has several, with any template arguments: `"add<float, 256>"`.
    Raises `KernelError` listing all that is not supported, or `InputError` if the source cannot be read.
    """
    return Kernel(read(path, entry, include_dirs, defines))


def translate(
    path: PathLike,
    entry: str | None = None,
    include_dirs: Sequence[PathLike] = (),
    defines: Mapping[str, Any] | None = None,
) -> str:
    """The text of a Python module that holds the kernel. The arguments are those of `load_source`."""
    return load_source(path, entry, include_dirs, defines).python
