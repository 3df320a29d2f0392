"""Gives host code the tiling helpers of Ascend C's high-level library, from a checkout of asc-devkit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from perfmodel.cpp.cache import cached
from perfmodel.cpp.host.stand_ins import folder_of
from perfmodel.cpp.operators.folder import source_text

_STRUCT = re.compile(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)END_TILING_DATA_DEF", re.DOTALL)
_FIELD = re.compile(r"TILING_DATA_FIELD_DEF\w*\s*\(([^,]+),(?:([^,)]+),)?([^,)]+)\)")


def helper_include_dirs(checkouts: Sequence[Path]) -> tuple[Path, ...]:
    """The folders that give the helpers' headers their installed names. Without asc-devkit, those are empty."""
    devkit = next((root for root in checkouts if (root / "include/adv_api/tiling_api.h").is_file()), None)
    if devkit is None:
        return (folder_of({"tiling/tiling_api.h": "", "kernel_tiling/kernel_tiling.h": ""}),)
    helpers = devkit / "include/adv_api"
    return folder_of({"tiling": helpers, "lib": helpers}), helpers, _plain_structs(helpers)


def _plain_structs(helpers: Path) -> Path:
    """The helpers also fill the plain structs that kernels see, whose header only exists in an installed toolkit."""
    headers = sorted(helpers.rglob("*tilingdata.h"))

    def build(folder: Path) -> list[Path]:
        lines = ["#pragma once"]
        for name, body in (struct for header in headers for struct in _STRUCT.findall(source_text(header))):
            fields = (f"{kind} {field}{size and f'[{size}]'} = {{}};" for kind, size, field in _FIELD.findall(body))
            lines.append(f"namespace AscendC::tiling {{ struct {name} {{ {' '.join(fields)} }}; }}")
            lines.append(f"using AscendC::tiling::{name};")
        (folder / "kernel_tiling").mkdir()
        (folder / "kernel_tiling/kernel_tiling.h").write_text("\n".join(lines) + "\n", encoding="latin-1")
        return headers

    return cached(["plain tiling structs", headers], build)
