"""Writes calls.md from the device files, the instruction table and the language's exports."""

from __future__ import annotations

import inspect
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import ModuleType

from perfmodel import ascendc as ac
from perfmodel.ascendc.tensor_ops.accepted import FORMS, accepted_types
from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.casts import CASTS
from perfmodel.model.device import Device, one_device_per_chip

PAGE = Path(__file__).with_name("calls.md")


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cell or '-' for cell in row)} |" for row in [header, ["---"] * len(header), *rows])


def grouped(rows: Iterable[tuple[str, tuple[str, ...]]]) -> list[list[str]]:
    """Names whose other cells are equal share a row."""
    groups = defaultdict(list)
    for name, cells in rows:
        groups[cells].append(name)
    return [[code(names), *cells] for cells, names in groups.items()]


def calls_table(devices: dict[str, Device], forms: list[str]) -> str:
    columns = [(title, device, form) for title, device in devices.items() for form in forms]
    names = dict.fromkeys(name for device in devices.values() for name in device.calls if name != "cast")
    rows = [(name, tuple(" ".join(accepted_types(d, name, form)) for _, d, form in columns)) for name in names]
    header = [f"{title}: {FORMS[form]}" for title, _, form in columns]
    return table(["Calls", *header], grouped(row for row in rows if any(row[1])))


def casts_table(devices: dict[str, Device]) -> str:
    results: dict[str, dict[str, list[str]]] = defaultdict(lambda: {title: [] for title in devices})
    for title, device in devices.items():
        for entry in accepted_types(device, "cast", "level2"):
            results[entry.split(">")[0]][title].append(entry.split(">")[-1])
    return table(["From", *devices], ([source, *map(" ".join, row.values())] for source, row in results.items()))


def register_casts_table() -> str:
    results = defaultdict(list)
    for (source, result), roundings in CASTS.items():
        results[source, " ".join(roundings)].append(result)
    return table(["From", "To", "Rounding"], sorted([a, " ".join(b), modes] for (a, modes), b in results.items()))


def _is_function(value: object) -> bool:
    return inspect.isroutine(value) or isinstance(value, partial)


def functions_of(module: ModuleType) -> list[str]:
    return [name for name in module.__all__ if _is_function(getattr(module, name))]


def classes_of(module: ModuleType) -> list[str]:
    return [name for name in module.__all__ if inspect.isclass(getattr(module, name))]


def listing(names: Iterable[str]) -> str:
    return textwrap.fill(code(names), 120)


def methods_table() -> str:
    holders = ac.TPipe, ac.TBufPool, ac.TQue, ac.TBuf, ac.LocalMemAllocator, ac.Mutex, ac.LocalTensor, ac.GlobalTensor
    rows = []
    for holder in holders:
        methods = [name for name, _ in inspect.getmembers(holder, inspect.isfunction) if not name.startswith("_")]
        rows.append([code([holder.__name__]), code(name for name in methods if name not in INTERNAL_METHODS)])
    return table(["Class", "Methods"], rows)


INTERNAL_METHODS = {
    *("attach", "detach", "leftovers", "report_leftovers", "unused", "take_event", "return_event"),
    *("check_live", "check_span", "checked_origin", "describe", "locate"),
}


def page() -> str:
    devices = {device.name: device for device in one_device_per_chip()}
    typed = {name for device in devices.values() for name in device.calls}
    in_table = [name for name in functions_of(ac.reg) if name.rstrip("_") in TABLE and name != "cast"]
    instructions = grouped((name, (" ".join(TABLE[name.rstrip("_")].types),)) for name in in_table)
    return f"""# Supported calls

Written by `python docs/generate_calls.py`. Any other call, or a type that is not listed, raises a `KernelError` of kind
`unsupported`. Other pages explain the [tensor-level](tensor-calls.md), [high-level](library.md) and
[register-level](vector-functions.md) calls.

## Tensor level

Level 0 takes a mask, repeats and strides; Level 2 takes a count. `f16>f32` means f16 sources and an f32 result.

{calls_table(devices, ["level0", "level2"])}

### `cast`

Complex types and f64 have only Level 2, and the others have both forms.

{casts_table(devices)}

### Tiles, in `ac.pto`

{calls_table(devices, ["tile"])}

### Copies, synchronisation, system calls and second names

These have no table of types. Mutexes and N-dimensional loads need the 950.

{listing(name for name in functions_of(ac) if name not in typed)}

{methods_table()}

Classes and enumerations:

{listing(classes_of(ac))}

## Register level, in `ac.reg`

These are the same on the 950 and `l300`. The 910B has no registers.

{table(["Calls", "Types"], instructions)}

### `reg.cast`

{register_casts_table()}

### Accesses, masks, composite calls and second names

{listing(name for name in functions_of(ac.reg) if name not in [*in_table, "cast"])}

Classes and enumerations:

{listing(classes_of(ac.reg))}
"""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
