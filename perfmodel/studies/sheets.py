"""CSV files, also after a spreadsheet has saved them again."""

from __future__ import annotations

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from perfmodel.model.errors import InputError

MOST_BYTES = 1 << 29
_MOST_TITLE_LINES = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "-", "–", "—", "null", "none"}
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_PROSE = re.compile(r"[^\W\d]\S*\s+\S|[^\x00-\x7f]")
"""Several words, or text in a script that puts no spaces between them."""


class NoHeader(InputError):
    """The file does not have the columns that were asked for."""


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A column's or an operator's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold().replace("μ", "u"))


class SheetRow(NamedTuple):
    file: Path
    line: int
    cells: dict[str, str]
    flaw: str = ""
    """Why its cells cannot be matched with the columns, if they cannot."""
    ambiguous: frozenset[str] = frozenset()
    """The names that several columns have, with different cells in this row."""

    def text(self, column: str) -> str:
        if key_of(column) in self.ambiguous:
            raise InputError(f"{self.file}, line {self.line}: two columns are called {column}, and they differ")
        return self.cells.get(key_of(column), "").strip()

    def number(self, column: str) -> float | None:
        text = self.text(column)
        if text.lower() in _MISSING:
            return None
        place = f"{self.file}, line {self.line}: {column} is '{text[:40]}'"
        digits = re.sub(r"[\s'\u2019]", "", text).removesuffix("%")
        if _GROUPED[","].fullmatch(digits) and digits.count(",") == 1 and not self._is_count(column):
            raise InputError(f"{place}, where the comma could mark decimals or thousands. Save it with a decimal point")
        if _GROUPED[","].fullmatch(digits) or "," in digits and digits.rfind(".") > digits.rfind(","):
            digits = digits.replace(",", "")
        elif "," in digits or _GROUPED["."].fullmatch(digits) and self._is_count(column):
            digits = digits.replace(".", "").replace(",", ".")
        try:
            value = float(digits)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise InputError(f"{place}, which is not a number of zero or more")
        return value / 100 if text.endswith("%") else value

    @staticmethod
    def _is_count(column: str) -> bool:
        return column.endswith(("_cycles", "Dim", "Num"))


def rows_of(file: Path, *needed: str) -> list[SheetRow]:
    """The rows of one of msprof's files, none of which may have a flaw."""
    rows = read_sheet(file, needed, "msprof's CSV")
    for row in (row for row in rows if row.flaw):
        raise InputError(f"{file}, line {row.line}: {row.flaw}")
    return rows


def read_sheet(file: Path, needed: Sequence[str], what: str) -> list[SheetRow]:
    """The rows below the first line that names all the `needed` columns. `what` says what the file should be."""
    if file.stat().st_size > MOST_BYTES:
        raise InputError(f"{file} is larger than {MOST_BYTES >> 20} MiB; keep only the rows of your operator")
    lines = list(io.StringIO(file.read_text("utf-8-sig", errors="replace")))
    try:
        for first, line in enumerate(lines[:_MOST_TITLE_LINES]):
            for separator in ",;\t|":
                header = [key_of(name) for name in next(csv.reader([line], delimiter=separator), [])]
                if set(map(key_of, needed)) <= set(header):
                    return _below(file, header, lines[first + 1 :], first + 1, separator)
    except csv.Error as error:
        raise InputError(f"{file} is not CSV: {error}") from None
    raise NoHeader(f"{file} has no header with {' and '.join(needed)}. It must be {what}, saved as UTF-8")


def _below(file: Path, header: list[str], lines: list[str], skipped: int, separator: str) -> list[SheetRow]:
    reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True), []
    for cells in reader:
        is_note = sum(bool(cell.strip()) for cell in cells) < 2
        if not is_note and [key_of(cell) for cell in cells[:2]] != header[:2]:
            has_more = any(cell.strip() for cell in cells[len(header) :]) and not _ends_in_prose(header, cells)
            flaw = f"it has {len(cells)} cells, and the header has {len(header)}" if has_more else ""
            named = dict(zip(header, cells, strict=False))
            twice = {name for name, cell in zip(header, cells, strict=False) if name and named[name] != cell}
            rows.append(SheetRow(file, skipped + reader.line_num, named, flaw, frozenset(twice)))
    return rows


def _ends_in_prose(header: list[str], cells: list[str]) -> bool:
    """Whether surplus cells come of an unquoted comma in a final remark. One further left would put a value there."""
    return header[-1] == "remark" and bool(_PROSE.match(cells[len(header) - 1].strip()))
