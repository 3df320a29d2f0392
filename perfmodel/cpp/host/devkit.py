"""Gives host code the tiling helpers of Ascend C's high-level library, from a checkout of asc-devkit."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from perfmodel.cpp.cache import cached
from perfmodel.cpp.host.stand_ins import folder_of
from perfmodel.cpp.source.vendor_library import tiling_headers, write_tiling_structs


def helper_include_dirs(checkouts: Sequence[Path]) -> tuple[Path, ...]:
    """The folders that give the helpers' headers their installed names. Without asc-devkit, those are empty."""
    devkit = next((root for root in checkouts if (root / "include/adv_api/tiling_api.h").is_file()), None)
    if devkit is None:
        return (folder_of({"tiling/tiling_api.h": "", "kernel_tiling/kernel_tiling.h": ""}),)
    helpers = devkit / "include/adv_api"
    return folder_of({"tiling": helpers, "lib": helpers}), helpers, _plain_structs(devkit)


def _plain_structs(devkit: Path) -> Path:
    """The helpers also fill the plain structs that kernels see."""
    headers = tiling_headers(devkit)

    def build(folder: Path) -> list[Path]:
        write_tiling_structs(headers, folder)
        return headers

    return cached(["plain tiling structs", headers], build)
