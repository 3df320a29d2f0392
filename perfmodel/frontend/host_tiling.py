"""Tiling structs that host code defines by macros, turned into plain structs as the vendor's build does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from perfmodel.frontend.preprocessor import read_source

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_STRUCT = re.compile(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)END_TILING_DATA_DEF", re.DOTALL)
_FIELD = re.compile(r"TILING_DATA_FIELD_DEF\w*\s*\(([^()]*)\)")
_CONSTANT = r"(?:\b{0}\s*=|#define\s+{0}\b)\s*(\d+)[uUlL]*\s*[;\n]"
_REGISTERED = re.compile(r"REGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")


def host_texts(source: Path) -> list[str]:
    """The host headers of the operator that a file in an `op_kernel` folder belongs to."""
    folder = next((parent for parent in source.resolve().parents if parent.name == "op_kernel"), None)
    headers = sorted((folder.parent / "op_host").rglob("*.h")) if folder else []
    return [_COMMENT.sub("", read_source(header)) for header in headers]


def structs(texts: list[str]) -> Iterator[tuple[str, str]]:
    """Each struct's name and its definition in plain C++."""
    for text in texts:
        everything = "\n".join([text, *texts])
        for name, body in _STRUCT.findall(text):
            fields = []
            for declaration in _FIELD.findall(body):
                kind, *lengths, field = (word.strip() for word in declaration.split(","))
                numbers = [
                    next(iter(re.findall(_CONSTANT.format(re.escape(length)), everything)), length)
                    for length in lengths
                ]
                fields.append(f"{kind} {field}{''.join(f'[{number}]' for number in numbers)};")
            yield name, f"struct {name} {{ {' '.join(fields)} }};"


def default_struct(texts: list[str]) -> str | None:
    """The struct registered for the operator itself. Those for single tiling keys have longer names."""
    registered = [pair for text in texts for pair in _REGISTERED.findall(text) if not pair[0].endswith("Op")]
    return str(min(registered, key=lambda pair: len(pair[0]))[1]) if registered else None
