"""Tiling structs that an operator's host code defines by macros. The operator's build gives the kernel a copy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from perfmodel.cpp.source.includes import kernel_folder
from perfmodel.cpp.source.text import SourceFile

_STRUCT = re.compile(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\).*?END_TILING_DATA_DEF", re.DOTALL)
_REGISTERED = re.compile(r"REGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_CONSTANT = re.compile(r"\bconst(?:expr)?\s[\w\s:]*?\b(\w+)\s*=\s*([^;{}]+);|#\s*define[ \t]+(\w+)[ \t]+(.+)")
_LENGTH = re.compile(r"(TILING_DATA_FIELD_DEF_ARR\s*\([^,]*,)([^,]*)")
_DEEPEST_CONSTANT = 8


class HostStructs:
    """The structs in the `op_host` folders of a kernel's operator and of those whose code it includes."""

    def __init__(self, kernel_files: list[str]) -> None:
        """The first of the files is the kernel's own."""
        homes = dict.fromkeys(filter(None, (kernel_folder(Path(path)) for path in kernel_files)))
        self._codes = [_host_code(home.parent / "op_host") for home in homes]
        self._code = "\n".join(self._codes)
        self._texts = {found[1]: found[0] for found in reversed(list(_STRUCT.finditer(self._code)))}

    def __contains__(self, name: str) -> bool:
        return name in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def registered(self, tiling_key: str | None) -> str | None:
        """The struct of that tiling key, registered as `Operator_KEY`, or else the operator's own."""
        listed = next(filter(None, map(_REGISTERED.findall, self._codes)), [])
        pairs = [pair for pair in listed if not pair[0].endswith("Op") and pair[1] in self]
        of_key = [pair for pair in pairs if tiling_key and pair[0].endswith(f"_{tiling_key.rstrip('uUlL')}")]
        return str(min(of_key or pairs, key=lambda pair: len(pair[0]))[1]) if pairs else None

    def definitions(self, names: list[str]) -> str:
        """The structs as C++, each after those that it holds."""
        ordered: dict[str, str] = {}

        def add(name: str) -> None:
            if name not in ordered:
                ordered[name] = ""
                for word in re.findall(r"\w+", self._texts[name]):
                    if word in self:
                        add(word)
                del ordered[name]
                ordered[name] = _LENGTH.sub(lambda array: array[1] + self._in_numbers(array[2]), self._texts[name])

        for name in names:
            add(name)
        return "\n".join(ordered.values())

    def _in_numbers(self, expression: str, depth: int = 0) -> str:
        """An array's length, with the host's constants replaced by what they stand for."""
        values = {found[1] or found[3]: found[2] or found[4] for found in _CONSTANT.finditer(self._code)}

        def replaced(name: re.Match[str]) -> str:
            is_known = name[1] in values and depth < _DEEPEST_CONSTANT
            return f"({self._in_numbers(values[name[1]], depth + 1)})" if is_known else name[0]

        return re.sub(r"\b(?:\w+::)*([A-Za-z_]\w*)", replaced, expression)


def _host_code(folder: Path) -> str:
    """Headers for the newest architecture come first, since older ones may define structs of the same names."""
    paths = sorted(
        folder.rglob("*.h"),
        key=lambda path: (re.findall(r"arch\d+", str(path.relative_to(folder))), path),
        reverse=True,
    )
    return "\n".join(SourceFile.read(str(path)).code for path in paths if path.is_file())
