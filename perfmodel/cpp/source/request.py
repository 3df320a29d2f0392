"""What the caller asks to have compiled."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from perfmodel.model.dtypes import as_dtype
from perfmodel.model.errors import InputError

PathLike = str | os.PathLike[str]

SOURCES_VARIABLE = "PERFMODEL_SOURCES"
CPP_TYPES = {
    "f16": "half",
    "bf16": "bfloat16_t",
    "f32": "float",
    "e4m3": "fp8_e4m3fn_t",
    "e5m2": "fp8_e5m2_t",
    "e8m0": "fp8_e8m0_t",
    "i4x2": "int4x2_t",
    "e2m1x2": "fp4x2_e2m1_t",
    "e1m2x2": "fp4x2_e1m2_t",
    "hif8": "hifloat8_t",
    "complex32": "complex32",
    "complex64": "complex64",
    "f64": "double",
} | {f"{sign[:1] or 'i'}{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
"""The C++ name of each of the model's number formats."""

_TYPE_CODES = {"float": "DT_FLOAT", "half": "DT_FLOAT16", "bfloat16_t": "DT_BF16", "int4b_t": "DT_INT4"}


@dataclass(frozen=True, kw_only=True)
class KernelSource:
    """A kernel's file, with all that its build would add. `of` makes one from a user's arguments."""

    path: str
    entry: str | None = None
    """The kernel's name, with any template arguments. It may be left out if the file has one kernel."""
    include_dirs: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    checkouts: tuple[str, ...] = ()
    """Folders in which a header is looked for at any depth, once the include folders have failed."""
    prelude: str | None = None
    """C++ that goes before the file and defines its tiling structs. Without it they are looked for in `op_host`."""
    tiling_struct: str | None = None
    """The struct that `GET_TILING_DATA` reads, whatever the kernel registers."""

    @classmethod
    def of(
        cls,
        path: PathLike,
        entry: str | None = None,
        include_dirs: Sequence[PathLike] | PathLike = (),
        defines: Mapping[str, Any] | None = None,
        sources: Sequence[PathLike] | PathLike = (),
        *,
        prelude: str | None = None,
        tiling_struct: str | None = None,
    ) -> KernelSource:
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder; name the file with the kernel's entry")
        if not os.path.isfile(path):
            raise InputError(f"there is no file {path}")
        if not isinstance(defines or {}, Mapping):
            raise InputError(f"defines must be a dict such as {{'DTYPE_X': 'half'}}, not {defines!r}")
        if entry is not None and not re.fullmatch(r"\s*(::)?\w+(::\w+)*\s*(<[^;\n#]*>\s*)?", str(entry)):
            raise InputError(f"the entry must be a name, with any template arguments: 'add<float, 256>', not {entry!r}")
        return cls(
            path=os.path.abspath(path),
            entry=entry and entry.strip(),
            include_dirs=_folders("include", include_dirs),
            defines=tuple(_definitions(defines or {})),
            checkouts=checkouts_of(sources),
            prelude=prelude,
            tiling_struct=tiling_struct,
        )

    @property
    def fixed_tiling_key(self) -> str | None:
        return dict(self.defines).get("TILING_KEY_VAR")


def checkouts_of(sources: Sequence[PathLike] | PathLike) -> tuple[str, ...]:
    """The folders that the user gave, and then those in the environment."""
    from_environment = [folder for folder in os.environ.get(SOURCES_VARIABLE, "").split(os.pathsep) if folder]
    return _folders("source", sources) + _folders("source", from_environment)


def _folders(kind: str, given: Sequence[PathLike] | PathLike) -> tuple[str, ...]:
    folders = [given] if isinstance(given, str | os.PathLike) else list(given or ())
    for folder in folders:
        if not os.path.isdir(folder):
            raise InputError(f"the {kind} folder {folder} does not exist")
    return tuple(map(os.path.abspath, folders))


def _definitions(defines: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each macro as text. `DTYPE_X` brings `ORIG_DTYPE_X` with it, as in an operator's build."""
    for name, value in defines.items():
        text = _macro_text(value)
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", str(name)) or re.search(r"[\n\r\0]|\\\s*$", text):
            raise InputError(f"cannot define {name!r} as {text!r}: a macro has a plain name and a value of one line")
        if name.startswith("DTYPE_") and f"ORIG_{name}" not in defines:
            stem = re.sub(r"^FP(\d)(X2)?", r"FLOAT\1", text.removesuffix("_t").upper())
            yield f"ORIG_{name}", _TYPE_CODES.get(text, f"DT_{stem}")
        yield name, text


def _macro_text(value: Any) -> str:
    """A dtype of the kernel language or of NumPy stands for its C++ name."""
    if value is None or isinstance(value, bool):
        return "0" if value is False else "1"
    if isinstance(value, str) or hasattr(value, "__float__") and not isinstance(value, type):
        return str(value)
    return CPP_TYPES[as_dtype(value).name]
