"""The vendor's own high-level library, read from a checkout of asc-devkit in place of our declarations of it.

The library is written on the basic API. Our headers stand for that, so the checkout's other headers are hidden. They
also hold some structs and constants that only the library uses, and those are taken from the checkout.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from perfmodel.cpp.source.dialect import WORD
from perfmodel.cpp.source.text import Declaration, SourceFile

PUBLIC_HEADERS = "include/adv_api"
ALL_CALLS = f"{PUBLIC_HEADERS}/kernel_api.h"
FOLDERS = (PUBLIC_HEADERS, "impl/adv_api")
INCLUDE_FOLDERS = ("", "include", "include/basic_api")

_IMPLEMENTATIONS = {"2201": "dav_c220"}
"""The basic API's folders that are not named after their architecture's number."""
_BETWEEN_DEVICES = "hccl"
_TILING_STRUCT = re.compile(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)END_TILING_DATA_DEF", re.DOTALL)
_TILING_FIELD = re.compile(r"TILING_DATA_FIELD_DEF\w*\s*\(([^,]+),(?:([^,)]+),)?([^,)]+)\)")
_TYPE_OR_CONSTANT = re.compile(
    r"""\s*(?:(?:template\s*<[^<>]*>\s*)?(?:struct|enum\s+class)\s+(\w+)\s*(?::[^{;]*)?\{
    | (?:static\s+)?const(?:expr)?\s[\w\s:]*?(\w+)\s*=)""",
    re.VERBOSE,
)
_CONDITION = re.compile(r"\s*#\s*(if|el|endif)")


def find_library(checkouts: Iterable[str]) -> str | None:
    """The first checkout that is one of asc-devkit."""
    return next((str(Path(root).resolve()) for root in checkouts if Path(root, ALL_CALLS).is_file()), None)


def hidden_headers(checkout: Path) -> list[Path]:
    """All but the library's own, and its calls between devices, which need the driver's headers."""
    headers = (header for top in ("include", "impl") for header in (checkout / top).rglob("*.h"))
    places = ((header, header.relative_to(checkout).parts) for header in headers)
    return [header for header, parts in places if "/".join(parts[:2]) not in FOLDERS or _BETWEEN_DEVICES in parts]


def tiling_headers(checkout: Path) -> list[Path]:
    return sorted((checkout / PUBLIC_HEADERS).rglob("*tilingdata.h"))


def write_tiling_structs(headers: Iterable[Path], folder: Path) -> None:
    """Writes the header of the library's plain tiling structs, which only an installed toolkit has."""
    lines = ["#pragma once"]
    for header in headers:
        for name, body in _TILING_STRUCT.findall(SourceFile.read(str(header)).code):
            fields = _TILING_FIELD.findall(body)
            members = " ".join(f"{kind} {field}{size and f'[{size}]'} = {{}};" for kind, size, field in fields)
            lines.append(f"namespace AscendC::tiling {{ struct {name} {{ {members} }}; }}")
            lines.append(f"using AscendC::tiling::{name};")
    (folder / "kernel_tiling").mkdir()
    (folder / "kernel_tiling/kernel_tiling.h").write_text("\n".join(lines) + "\n", encoding="utf-8")


def basic_headers(checkout: Path, architecture: str) -> list[Path]:
    """Those of the basic API's implementation that may hold what the library uses."""
    folders = (
        checkout / "impl/basic_api" / name
        for name in ("utils", _IMPLEMENTATIONS.get(architecture, f"dav_{architecture}"))
    )
    return [header for folder in folders for header in sorted(folder.glob("*.h"))]


def borrowed_declarations(headers: Iterable[Path], library: str, ours: str) -> str:
    """The headers' types and constants that the library mentions and we lack. Both texts are preprocessed."""
    wanted, known = set(WORD.findall(library)), set(WORD.findall(ours))
    files = [SourceFile.read(str(header)) for header in headers]
    offered = [(name, file, each) for file in files for name, each in _types_and_constants(file) if name not in known]
    taken: dict[SourceFile, list[Declaration]] = {}
    while needed := [entry for entry in offered if entry[0] in wanted]:
        offered = [entry for entry in offered if entry[0] not in wanted]
        for _, file, each in needed:
            taken.setdefault(file, []).append(each)
            wanted.update(WORD.findall(file.statements[each.start : each.end]))
    return "\n".join(_only(taken[file], file) for file in files if file in taken)


def _types_and_constants(file: SourceFile) -> Iterator[tuple[str, Declaration]]:
    for each in file.declarations:
        if found := _TYPE_OR_CONSTANT.match(file.statements, each.start, each.end):
            yield found[1] or found[2], each


def _only(declarations: list[Declaration], file: SourceFile) -> str:
    """These declarations of a file under its conditions, which choose among those of different architectures."""
    parts = [
        (each.start(), f"\n{each[0]}\n") for each in file.directives(0, len(file.code)) if _CONDITION.match(each[0])
    ]
    for each in declarations:
        start = each.end - len(file.statements[each.start : each.end].lstrip())
        parts = [part for part in parts if not start <= part[0] < each.end]
        names = each.namespace.split("::")[:-1]
        opening = "".join(f"namespace {name} {{ " for name in names)
        parts.append((start, f"{opening}{file.text[start : each.end]}{'}' * len(names)}\n"))
    return "".join(text for _, text in sorted(parts))
