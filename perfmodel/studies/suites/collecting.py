"""Chooses the cases of a test, and settles those that need not or cannot run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

from perfmodel.api.operators.goldens.assets import name_key
from perfmodel.cpp.operators.architectures import Architecture, architecture_of
from perfmodel.cpp.operators.folder import OperatorFolder, usual_device
from perfmodel.model.device import Device, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.studies.sheets import SheetRow
from perfmodel.studies.suites.cases import Entry, OperatorCase, ended, within_size
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.rows import reason_to_skip, table_call
from perfmodel.studies.suites.tables import found_rows, given_rows, is_for_other_chips, operator_folders, table_files


class NoCases(InputError):
    """No table has a row for the chosen operators."""


def _matches(patterns: Iterable[str], *names: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


@dataclass(frozen=True, kw_only=True)
class Collector:
    root: Path
    device: Device | None
    """Without one, each operator is tested on its usual device."""
    tables: Sequence[Path]
    """The user's own, which replace the operators'."""
    operators: Sequence[str]
    cases: Sequence[str]
    skip: Sequence[str]
    per_operator: int | None
    max_mib: float
    old_root: Path | None = None
    """An earlier version, which is not tested even if it lies below `root`."""

    def collect(self) -> tuple[list[Entry], list[str]]:
        """The entries in the order of their tables, and the operators that have no table."""
        folders = self._folders()
        given = self._given_rows(folders)
        entries: list[Entry] = []
        without_cases: list[str] = []
        names: set[str] = set()
        for folder in filter(self._is_chosen, folders):
            rows = given[folder] if self.tables else list(self._own_rows(folder))
            without_cases += [self._label(folder)] * (not rows)
            entries += self._fewer(list(self._entries(folder, rows, names)))
        if not names and not entries:
            raise NoCases(self._why_no_cases(without_cases))
        for pattern in (pattern for pattern in self.cases if not _matches([pattern], *names)):
            raise InputError(f"no case is called '{pattern}'; * stands for any text, as in '*{pattern.strip('*')}*'")
        return entries, without_cases

    def only_folder(self) -> Path:
        """For listed shapes and for a search."""
        if len(folders := list(filter(self._is_chosen, self._folders()))) != 1:
            raise InputError(
                f"listed shapes and --search take one operator, and there are {len(folders):,} in {self.root}; "
                "give its folder, or choose it with --operator"
            )
        return folders[0]

    def _is_chosen(self, folder: Path) -> bool:
        names = folder.name, self._label(folder)
        return not _matches(self.skip, *names) and (not self.operators or _matches(self.operators, *names))

    def _folders(self) -> list[Path]:
        folders = operator_folders(self.root)
        if self.old_root and self.root in self.old_root.parents:
            folders = [folder for folder in folders if not folder.is_relative_to(self.old_root)]
        if not folders:
            raise InputError(
                f"there is no operator in {self.root}; an operator's folder has op_host and op_kernel in it"
            )
        for pattern in self.operators:
            if not any(_matches([pattern], folder.name, self._label(folder)) for folder in folders):
                raise unknown_name("operator", pattern, [folder.name for folder in folders])
        return folders

    @cached_property
    def _architecture(self) -> Callable[[Path], Architecture]:
        return cache(lambda folder: architecture_of(self.device or load_device(usual_device(folder))))

    def _why_no_cases(self, without_cases: Sequence[str]) -> str:
        if self.tables or not without_cases:
            return "there are no cases to run: the tables have no rows for the chosen operators"
        return (
            f"there is no table of cases under tests/ in {self.root}; list shapes after the folder, as "
            "NAME=TYPE:DIMxDIM, or give your own with --table, and --golden"
        )

    def _label(self, folder: Path) -> str:
        return folder.name if folder == self.root else folder.relative_to(self.root).as_posix()

    def _given_rows(self, folders: Sequence[Path]) -> dict[Path, list[SheetRow | CaseResult]]:
        """In a library, each row goes to the operator that it names."""
        rows: dict[Path, list[SheetRow | CaseResult]] = defaultdict(list)
        by_name = defaultdict(list)
        for folder in folders if self.tables else ():
            by_name[name_key(OperatorFolder(folder, self._architecture(folder)).name)].append(folder)
        for row in (row for table in self.tables for row in given_rows(table)):
            if not (own := folders if len(folders) == 1 else by_name[name_key(row.text("op_name"))]):
                raise InputError(f"{row.file}, line {row.line}: {self.root} has no operator '{row.text('op_name')}'")
            for folder in own:
                rows[folder].append(row)
        return rows

    def _own_rows(self, folder: Path) -> Iterator[SheetRow | CaseResult]:
        """A table that cannot be read counts as one case, under the name of its file."""
        for table in table_files(folder):
            try:
                yield from found_rows(table)
            except (InputError, OSError) as error:
                if not is_for_other_chips(table, self._architecture(folder)):
                    yield ended(
                        self._blank(folder, table.name, table, 1), "error", f"its table cannot be read: {error}"
                    )

    def _blank(self, folder: Path, name: str, table: Path, line: int) -> CaseResult:
        return CaseResult(operator=folder.name, name=name, folder=self._label(folder), table=str(table), line=line)

    def _entries(self, folder: Path, rows: Sequence[SheetRow | CaseResult], names: set[str]) -> Iterator[Entry]:
        """Adds the name of every case to `names`, whether or not it is chosen.

        An operator that has no table for this chip borrows those for others.
        """
        taken: set[str] = set()
        tables = {row.file for row in rows if isinstance(row, SheetRow)}
        foreign = {
            table for table in tables if not self.tables and is_for_other_chips(table, self._architecture(folder))
        }
        for row in rows:
            if isinstance(row, CaseResult):
                yield row
                continue
            place = f"{row.file.name}:{row.line}"
            written = row._replace(ambiguous=frozenset()).text("testcase_name") or place
            name = f"{written} ({place})" if written in taken else written
            taken.add(written)
            names |= {written, name}
            if (not self.cases or _matches(self.cases, written, name)) and not _matches(self.skip, written, name):
                blank = self._blank(folder, name, row.file, row.line)
                if row.file in foreign and foreign != tables:
                    yield ended(blank, "skipped", "it is for other chips")
                    continue
                try:
                    yield self._entry(blank, folder, row, is_borrowed=row.file in foreign)
                except InputError as error:
                    yield ended(blank, "error", f"its row cannot be read: {error}", ["its row cannot be read"])

    def _entry(self, blank: CaseResult, folder: Path, row: SheetRow, *, is_borrowed: bool) -> Entry:
        if row.flaw:
            raise InputError(f"{row.flaw} (at {row.file}:{row.line})")
        if reason := reason_to_skip(row, self._architecture(folder)):
            return ended(blank, "skipped", reason)
        if (operator_type := row.text("op_name")) and not operator_type.isidentifier():
            raise InputError(f"op_name is '{operator_type}', which is not a name (at {row.file}:{row.line})")
        return within_size(OperatorCase(blank, folder, operator_type, table_call(row), is_borrowed), self.max_mib)

    def _fewer(self, entries: list[Entry]) -> list[Entry]:
        """With `per_operator`, that many of the cases that can run, spread evenly over the tables."""
        runnable = [entry for entry in entries if isinstance(entry, OperatorCase)]
        if self.per_operator is None or len(entries) <= self.per_operator:
            return entries
        count = min(self.per_operator, len(runnable))
        return [runnable[at * len(runnable) // count] for at in range(count)] or entries[: self.per_operator]
