"""From a C++ file to the text of a Python module."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from perfmodel.frontend import calls, declarations, entry, functions, host_tiling
from perfmodel.frontend.context import Reader, Refusal, Unit
from perfmodel.frontend.ctype import FLOATS, INTEGERS, LONG, MASK, NUMBER, STRING
from perfmodel.frontend.preprocessor import HEADERS, preprocess, read_source
from perfmodel.frontend.values import Value
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.errors import Finding, InputError, KernelError

PathLike = str | os.PathLike[str]

_ONE_KEY = "To leave out the code of other tiling keys, name yours with -D TILING_KEY_VAR=... (defines)"
_PYTHON_FRAMES = 20_000
_SCALARS = {kind.name: kind for kind in (*INTEGERS.values(), *FLOATS.values())}


@dataclass(frozen=True)
class Source:
    """A translation unit after preprocessing. It needs no file any more."""

    path: str
    entry: str | None
    lines: tuple[tuple[str, str], ...]
    host_structs: tuple[tuple[str, str], ...]
    default_struct: str | None


@dataclass(frozen=True)
class Translation:
    text: str
    entry: str
    reads_undeclared_tiling: bool


def _macro_value(value: Any) -> Any:
    """A dtype of the kernel language or of NumPy stands for its C++ name."""
    if value is None or isinstance(value, str | int | float):
        return value
    return next(kind.name for kind in _SCALARS.values() if kind.form == as_dtype(value).name)


def read(
    path: PathLike, entry: str | None, include_dirs: Sequence[PathLike] | PathLike, defines: Mapping[str, Any] | None
) -> Source:
    folders = (
        [Path(include_dirs)] if isinstance(include_dirs, str | os.PathLike) else list(map(Path, include_dirs or ()))
    )
    if not os.path.isfile(path):
        raise InputError(
            f"{path} is a folder; name the file with the kernel's entry"
            if os.path.isdir(path)
            else f"there is no file {path}"
        )
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"the include folder {folder} does not exist")
    if not isinstance(defines or {}, Mapping):
        raise InputError(f"defines must be a dict such as {{'DTYPE_X': 'half'}}, not {defines!r}")
    try:
        with _deep_recursion(path):
            lines = preprocess(
                Path(path), folders, {name: _macro_value(value) for name, value in (defines or {}).items()}
            )
        host = host_tiling.host_texts(Path(path))
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    return Source(str(path), entry, tuple(lines), tuple(host_tiling.structs(host)), host_tiling.default_struct(host))


@contextmanager
def _deep_recursion(path: PathLike) -> Iterator[None]:
    """Translation follows calls and brackets by recursion. Its own limits come before this one."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _PYTHON_FRAMES))
    try:
        yield
    except RecursionError:
        raise InputError(
            f"{path}: expressions, macros or constant calls nest beyond the limit of {_PYTHON_FRAMES:,} frames"
        ) from None
    finally:
        sys.setrecursionlimit(limit)


@cache
def _builtin_headers() -> tuple[tuple[str, str], ...]:
    files = ("standard.h", "memory.h", "tensor_calls.h", "register_calls.h", "library.h")
    numbered = ((name, *pair) for name in files for pair in enumerate(read_source(HEADERS / name).splitlines(), 1))
    return tuple((line.partition("//")[0], f"<{name}>:{number}") for name, number, line in numbered)


def _index(unit: Unit, lines: Sequence[tuple[str, str]], *, is_builtin: bool = False) -> None:
    start = len(unit.tokens.texts)
    for text, place in lines:
        unit.tokens.add(text, place)
    unit.tokens.close()
    if is_builtin:
        unit.builtin_end = len(unit.tokens.texts)
    declarations.index_all(Reader(unit, start, unit.root))


def indexed(source: Source) -> Unit:
    unit = Unit()
    vector_call = calls.VectorCall()
    unit.root.names |= {name: Value(f"ac.get_{name}()", LONG) for name in ("block_idx", "block_num")}
    unit.root.names |= _SCALARS | {"__Number": NUMBER, "__Mask": MASK, "__Text": STRING, "asc_vf_call": vector_call}
    _index(unit, _builtin_headers(), is_builtin=True)
    unit.root.names["AscendC"].names |= {
        "VF_CALL": vector_call,
        "asc_vf_call": vector_call,
        "int4b_t": FLOATS["int4b_t"],
    }
    start = len(unit.tokens.texts)
    _index(unit, source.lines)
    texts, end = unit.tokens.texts, len(unit.tokens.texts)
    unit.tiling_names = {
        texts[at + 2] for at in range(start, end - 2) if texts[at] in ("__default_tiling", "__named_tiling")
    }
    _index(unit, [(text, f"<op_host>:{name}") for name, text in source.host_structs if name not in unit.root.names])
    if unit.default_tiling is None and source.default_struct:
        unit.default_tiling = unit.tokens.snippet(source.default_struct, "<op_host>:1")
    defined = [
        at
        for at in range(start + 1, end - 1)
        if texts[at].endswith("TilingData") and texts[at - 1] in ("struct", "class") and texts[at + 1] == "{"
    ]
    if unit.default_tiling is None and len(defined) == 1:
        unit.default_tiling = defined[0]
    return unit


def translate_source(source: Source, field_forms: Mapping[str, str] | None = None) -> Translation:
    """Raises `KernelError` with every construct that is refused."""
    with _deep_recursion(source.path):
        unit = indexed(source)
        unit.field_forms = dict(field_forms or {})
        name = ""
        try:
            kernel = entry.find(unit, source.entry, source.path)
            name = functions.instantiate(Reader(unit, kernel.function.start, unit.root), kernel, is_entry=True).name
        except Refusal as refusal:
            unit.refusals.append(refusal)
        if unit.refusals:
            findings = _findings(unit.refusals, source.path)
            if "__tiling_key_is" in unit.tokens.texts[unit.builtin_end :]:
                findings[-1] = replace(findings[-1], message=f"{findings[-1].message}. {_ONE_KEY}")
            raise KernelError(findings)
        text = unit.module.text(name, f"Translated from {Path(source.path).name!r} by perfmodel.")
    return Translation(text, name, unit.reads_undeclared_tiling)


def _findings(refusals: list[Refusal], path: str) -> list[Finding]:
    """One finding for each cause, with every place where it occurs."""
    places: dict[str, dict[str, None]] = {}
    for refusal in refusals:
        if refusal.message:
            places.setdefault(refusal.message, {})[refusal.place] = None
    findings = [Finding("unsupported", message, tuple(where)) for message, where in places.items()]
    return findings or [Finding("unsupported", "a template's argument cannot be worked out", (f"{path}:1",))]
