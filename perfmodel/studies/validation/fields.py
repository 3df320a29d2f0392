"""Checked access to the fields of a case. A field that is null counts as absent."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from perfmodel.model.errors import InputError, unknown_name

Case = Mapping[str, Any]


def given(entry: Case, name: str, default: Any) -> Any:
    return default if entry.get(name) is None else entry[name]


def is_amount(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**63


def amount(value: Any, what: str) -> float:
    if not is_amount(value):
        raise InputError(f"{what} must be a number, zero or more, not {value!r:.60}")
    return float(value)


def text(value: Any, what: str) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(f"{what} must be a name, not {value!r:.60}")
    return value


def choice(value: Any, what: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise unknown_name(what, value, known)
    return value


def objects(value: Any, what: str) -> list[Case]:
    if not isinstance(value, list) or not all(isinstance(item, Mapping) for item in value):
        raise InputError(f"{what} must be a list of objects, not {value!r:.60}")
    return value


def table(entry: Case, name: str) -> Case:
    if not isinstance(value := given(entry, name, {}), Mapping):
        raise InputError(f"{name} must be an object, not {value!r:.60}")
    return value
