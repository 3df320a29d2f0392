"""Tries one member of a family of calls at a time, for the steps of a search that depend on each other."""

from __future__ import annotations

from dataclasses import dataclass, replace

from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.shapes.axes import CallFamily, Sizes
from perfmodel.studies.suites.cases import Entry, OperatorCase, SuiteSettings, ended, of_faults
from perfmodel.studies.suites.isolation import run_isolated
from perfmodel.studies.suites.listed import blank_result
from perfmodel.studies.suites.results import CaseResult


@dataclass(frozen=True)
class Trials:
    settings: SuiteSettings
    most_bytes: float
    """No case is made up whose tensors take more."""

    def entry(self, family: CallFamily, sizes: Sizes) -> Entry | None:
        """None if it is too large."""
        limit = self.most_bytes if sizes != family.start else float("inf")
        if input_bytes(family, sizes) > limit:
            return None
        try:
            case = family.case(sizes, family.call(sizes))
        except (InputError, KernelError) as error:
            words = (f"{name}={'+'.join(map(str, items))}" for name, items in family.inputs(sizes).items())
            blank = blank_result(family.operator.folder.path, " ".join(words))
            if isinstance(error, KernelError):
                return of_faults(blank, error.findings)
            return ended(blank, "skipped", str(error))
        return case if case.call.nbytes <= limit else None

    def result(self, entry: Entry) -> CaseResult:
        return run_isolated(self.settings, entry) if isinstance(entry, OperatorCase) else entry

    def passes(self, family: CallFamily, sizes: Sizes) -> bool:
        entry = self.entry(family, sizes)
        return entry is not None and is_clean(self.result(entry))

    def objection(self, case: OperatorCase) -> str | None:
        """Why the golden will not take a case, if it will not. The kernel is not run."""
        return self.result(replace(case, asks_only_golden=True)).reason

    def suits_golden(self, family: CallFamily, sizes: Sizes) -> bool:
        entry = self.entry(family, sizes)
        return isinstance(entry, OperatorCase) and self.objection(entry) is None


def input_bytes(family: CallFamily, sizes: Sizes) -> int:
    return sum(item.nbytes for items in family.inputs(sizes).values() for item in items)


def is_clean(result: CaseResult) -> bool:
    """It passed, or it passed every check and could not be compared with a golden."""
    return result.status == "passed" or result.status == "error" and result.task_us is not None
