"""Reading and checking device files."""

from __future__ import annotations

import json
import math
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum, EnumType
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast, get_args, get_origin, get_type_hints

from perfmodel.model.device.chip import Device, Figure
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.whole_numbers import whole_number

DEFAULT_DEVICE = "950pr"
FORMAT = 1
BASES = ("documented", "measured", "fitted", "assumed")
FILES = Path(__file__).parent / "files"


def device_names() -> list[str]:
    return sorted(path.stem for path in FILES.glob("*.toml"))


def load_device(spec: str | os.PathLike[str] | Device = DEFAULT_DEVICE) -> Device:
    """A built-in device by name, or the device in a TOML file."""
    if isinstance(spec, Device):
        return spec
    if str(spec).lower().endswith(".toml"):
        return _load(Path(spec))
    return _built_in(str(spec).lower())


def one_device_per_chip() -> list[Device]:
    """The default device, and then the first built-in one of each other architecture."""
    devices: dict[str, Device] = {}
    for device in map(load_device, [DEFAULT_DEVICE, *device_names()]):
        devices.setdefault(device.architecture, device)
    return list(devices.values())


@cache
def _built_in(name: str) -> Device:
    return _load(_built_in_path(name))


def _built_in_path(name: str) -> Path:
    if name.lower() not in device_names():
        raise unknown_name("device", name, device_names())
    return FILES / f"{name.lower()}.toml"


def _load(path: Path) -> Device:
    try:
        table = _overlay(_common_part(), read_table(path))
        return _device_of(json.dumps(table | {"name": path.stem}, default=str))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"device file {path}: {error}") from None


@cache
def _common_part() -> dict[str, Any]:
    return read_table(FILES / "parts" / "vector-core.toml")


@lru_cache(maxsize=32)
def _device_of(table: str) -> Device:
    """Equal contents give the same object, so that timings worked out for a device file are found again."""
    figures: dict[str, Figure] = {}
    device: Device = _build(Device, json.loads(table), "", figures)
    object.__setattr__(device, "figures", figures)
    return device


def read_table(path: Path, descendants: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's contents laid over those of the devices or files that it `extends`."""
    if path.resolve() in descendants:
        raise InputError(f"{path.name} extends itself")
    own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if (version := own.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"it has format {version!r}, and this perfmodel reads format {FORMAT}")
    parents = own.pop("extends", [])
    table: dict[str, Any] = {}
    for parent in map(str, parents if isinstance(parents, list) else [parents]):
        parent_path = path.parent / parent if parent.endswith(".toml") else _built_in_path(parent)
        table = _overlay(table, read_table(parent_path, (*descendants, path.resolve())))
    return _overlay(table, own)


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, change in changes.items():
        is_table = isinstance(change, dict) and "value" not in change and isinstance(base.get(key), dict)
        merged[key] = _overlay(base[key], change) if is_table else change
    return merged


def _build(kind: Any, entry: Any, key: str, figures: dict[str, Figure]) -> Any:
    """`entry` checked against the annotation `kind`."""
    if kind in (int, float):
        figures[key] = _figure(kind, entry, key)
        return figures[key].value
    if isinstance(kind, EnumType):
        choices = [str(member.value) for member in cast(Iterable[Enum], kind)]
        if entry not in choices:
            raise unknown_name(key, entry, choices)
        return kind(entry)
    container = dict if is_dataclass(kind) or get_origin(kind) in (Mapping, tuple) else get_origin(kind) or kind
    if not isinstance(entry, container):
        raise InputError(f"{key} must be a {'table' if container is dict else container.__name__}")
    prefix = f"{key}." if key else ""
    if get_origin(kind) is tuple:  # rows in order, each under its name
        rows = {name: {**row, "name": name} if isinstance(row, dict) else row for name, row in entry.items()}
        return tuple(_build(get_args(kind)[0], row, prefix + name, figures) for name, row in rows.items())
    if get_origin(kind) is Mapping:
        return {name: _build(get_args(kind)[1], item, prefix + name, figures) for name, item in entry.items()}
    if not (is_dataclass(kind) and isinstance(kind, type)):
        return entry
    hints = get_type_hints(kind)
    for name in entry.keys() - hints.keys():
        raise unknown_name("key", prefix + name, [prefix + known for known in hints])
    values = {name: _build(hints[name], item, prefix + name, figures) for name, item in entry.items()}
    for field in fields(kind):
        if field.name not in values and field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f'{prefix}{field.name} is missing; start from a device with extends = "950pr"')
        if field.metadata.get("positive") and values[field.name] == 0:
            raise InputError(f"{prefix}{field.name} must be above zero")
    return kind(**values)


def _figure(kind: type, entry: Any, key: str) -> Figure:
    """A bare number, or `{value, unit, basis, source, prior}`."""
    notes = entry if isinstance(entry, dict) else {"value": entry}
    for name in notes.keys() - set(Figure._fields):
        raise unknown_name("key", f"{key}.{name}", [f"{key}.{known}" for known in Figure._fields])
    value: Any = notes.get("value")
    basis = notes.get("basis", "assumed")
    for name, number in ((key, value), (f"{key}.prior", notes.get("prior", 0))):
        if isinstance(number, bool) or not isinstance(number, int | float) or not 0 <= number < math.inf:
            raise InputError(f"{name} must be a finite number, zero or more, not {number!r}")
    if kind is int:
        whole_number(key, int(value) if value == int(value) else value, least=None)
    if basis not in BASES:
        raise unknown_name(f"basis of {key}", basis, BASES)
    unit, source = (str(notes.get(name, "")) for name in ("unit", "source"))
    return Figure(kind(value), unit, basis, source, notes.get("prior"))
