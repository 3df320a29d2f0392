"""Finds the operators below a folder, and the case tables of each."""

from __future__ import annotations

import os
import re
from pathlib import Path

from perfmodel.cpp.operators.architectures import Architecture
from perfmodel.model.errors import InputError
from perfmodel.studies.sheets import NoHeader, SheetRow, key_of, read_sheet

MOST_FOLDERS = 200_000

_COLUMNS = ("input_shapes", "input_dtypes", "output_dtypes")
_WHAT = "a CSV table of cases for the vendor's test kit"
_OTHER_TESTS = "api_name"
"""A table with this column tests a calling interface, and not the kernel."""
_RESULTS = "precision_status"
"""The kit writes its results as a copy of the table with this column added."""


def operator_folders(root: Path) -> list[Path]:
    """`root` itself if it is an operator's folder, or else all of those below it."""
    if not root.is_dir():
        raise InputError(f"there is no folder {root}")
    found, seen = [], set()
    for folder, children, _ in os.walk(root, followlinks=True):
        is_new, is_operator = (real := os.path.realpath(folder)) not in seen, "op_host" in children
        seen.add(real)
        if len(seen) > MOST_FOLDERS:
            raise InputError(f"{root} has more than {MOST_FOLDERS:,} folders; name the library or the operator itself")
        # A library's shared code may be laid out like an operator, with operators further down.
        is_operator = is_operator and ("op_kernel" in children or "tests" in children)
        found += [Path(folder)] * (is_new and is_operator)
        children[:] = sorted(name for name in children if is_new and not is_operator and not name.startswith("."))
    return found


def table_files(operator: Path) -> list[Path]:
    """All that may be case tables. `tests/ut` holds the data of C++ unit tests."""
    tests = operator / "tests"
    files = (file for file in tests.rglob("*") if file.suffix.lower() in (".csv", ".tsv") and file.is_file())
    return sorted(file for file in files if not file.is_relative_to(tests / "ut") and file.name[0] not in ".~")


def is_for_other_chips(table: Path, architecture: Architecture) -> bool:
    return bool(re.fullmatch(r"arch\d+", table.parent.name)) and table.parent.name not in architecture.folders


def given_rows(table: Path) -> list[SheetRow]:
    """The rows of a file that must be a table."""
    if not table.is_file():
        raise InputError(f"there is no table {table}")
    # A row with none of these is a note, such as a spreadsheet's total.
    columns = list(map(key_of, ("op_name", *_COLUMNS)))
    return [
        row for row in read_sheet(table, _COLUMNS, _WHAT) if any(row.cells.get(name, "").strip() for name in columns)
    ]


def found_rows(table: Path) -> list[SheetRow]:
    """No rows if the file is something else. One that seems meant as a table, and cannot be read, is an error."""
    try:
        rows = given_rows(table)
    except NoHeader:
        with table.open(encoding="utf-8-sig", errors="replace") as file:
            start = key_of(file.read(4096))
        if key_of("stc_inputs") in start:
            raise InputError(
                f"it has the columns of the kit's early releases, such as stc_inputs (at {table})"
            ) from None
        is_meant = table.name.startswith("ttk_kernel") or any(key_of(name) in start for name in ("op_name", *_COLUMNS))
        if is_meant and key_of(_OTHER_TESTS) not in start:
            raise
        return []
    is_other = rows and (key_of(_OTHER_TESTS) in rows[0].cells or key_of(_RESULTS) in rows[0].cells)
    return [] if is_other else rows
