"""Turns what only the vendor's compiler reads into standard C++."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from perfmodel.cpp.protocol import GM_SECTION
from perfmodel.cpp.source.text import FILES_REMEMBERED, Declaration, Edit, SourceFile

_CORE_ATTRIBUTE = re.compile(r"(?<![\[\]])\[\s*(?:host\s*,\s*)?aicore\s*\](?=\s*(?:[A-Za-z_]|$))", re.MULTILINE)
_UB_ARRAY = re.compile(
    r"(?<=[;{}])(\s*+)(static\s+|extern\s+)?(?=(?:(?:__align__|alignas)\s*\(\w+\)|volatile|\s)*+__ubuf__\s(?:(?:__align__|alignas)\s*\(\w+\)|[\w\s:<>,])*\w\s*(?:\[[^;={}]*\]\s*)?;)"
)
AS_GRID = """#undef __ubuf__
#define __ubuf__
#undef __global__
#define __global__ PM_KERNEL __attribute__((annotate("pm.grid")))
"""
"""Goes before source in pure SIMT, where threads run the entry itself and any pointer may point to UB."""
_GM_TABLE = re.compile(r"\b__gm__(?=\s[\w\s:]*\w\s*(?:\[[^;={}\[\]]*\]\s*)+=?\s*\{)")
_UB_TEXT = re.compile(r'\b__ubuf__(?=\s+const\s+char\s*\*\s*\w+\s*=\s*")')
_NULL = re.compile(r"(\b(?:define|ifdef|ifndef|undef|defined)\b[ \t(]*)?\b(NULL)\b")
"""The C library that clang brings defines it as `nullptr`. The vendor's is an integer, and operators rely on that."""
_LIMITS = {"INT_MAX": "INT32_MAX", "INT_MIN": "INT32_MIN", "UINT_MAX": "UINT32_MAX"} | {
    name: f"__{name}__" for name in ("FLT_MAX", "FLT_MIN", "FLT_EPSILON")
}
WORD = re.compile(r"[A-Za-z_]\w*")


@lru_cache(maxsize=FILES_REMEMBERED)
def standard_spelling(file: SourceFile) -> tuple[Edit, ...]:
    return tuple(_respelled(file))


def _respelled(file: SourceFile) -> Iterator[Edit]:
    yield from ((*found.span(), "") for found in _CORE_ATTRIBUTE.finditer(file.code))
    yield from ((*found.span(2), "__null") for found in _NULL.finditer(file.code) if not found[1])
    yield from ((*found.span(), "") for found in _UB_TEXT.finditer(file.code))
    yield from ((*found.span(), f'__attribute__((section("{GM_SECTION}")))') for found in _GM_TABLE.finditer(file.code))
    for array in _UB_ARRAY.finditer(file.statements) if "__ubuf__" in file.code else ():
        storage = "extern" if "extern" in array[0] else "static"
        yield array.end(1), array.end(), f"{storage} __PM_UB_ARRAY "


def missing_limits(code: str) -> Iterator[str]:
    """C's limits, for code that uses them without an include. Other code has its own constants of these names."""
    for name, value in _LIMITS.items():
        if name in code and not re.search(rf"\b{name}\s*[={{](?!=)|\bdefine\s+{name}\b", code):
            yield f"#ifndef {name}\n#define {name} {value}\n#endif"


def is_pure_simt(kernels: Collection[Declaration], files: Collection[SourceFile]) -> bool:
    """The vendor's compiler is told by an option. Such source uses threads, and its kernels name no kind of core."""
    kinds = words_that_mean("__aicore__ __vector__ __cube__ __mix__ __aiv__", files) | {"aicore"}
    if not kernels or any(kinds.intersection(WORD.findall(kernel.head)) for kernel in kernels):
        return False
    text = "\n".join(file.text for file in files)
    return "__simt_vf__" not in text and any(
        sign in text for sign in ("threadIdx", "simt_api/", "blockIdx.", "asc_printf.h")
    )


def words_that_mean(words: str, files: Collection[SourceFile]) -> set[str]:
    """The words, and the macros that stand for one of them."""
    known = set(words.split())
    macros = (found for file in files for found in file.findall(r"#\s*define\s+(\w+)[ \t](.*)"))
    return known | {name for name, text in macros if known.intersection(WORD.findall(text))}
