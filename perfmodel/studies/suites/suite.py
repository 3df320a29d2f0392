"""Runs the test cases of one operator, or of all the operators of a library."""

from __future__ import annotations

import math
import os
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from perfmodel.api.launching import Options
from perfmodel.api.operators.goldens.files import golden_files
from perfmodel.cpp.source.request import PathLike, checkouts_of
from perfmodel.engine.checks.tolerances import Rule, tolerance_for
from perfmodel.model.device import load_device
from perfmodel.model.errors import InputError
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.comparison.figures import allowed_slowdown
from perfmodel.studies.parallel import TaskList, run_tasks
from perfmodel.studies.shapes.starts import search_shapes
from perfmodel.studies.suites.cases import Entry, OperatorCase, SuiteSettings, ended
from perfmodel.studies.suites.collecting import Collector
from perfmodel.studies.suites.isolation import run_isolated, stop_isolated
from perfmodel.studies.suites.listed import listed_entries
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.totals import SuiteResults

DEFAULT_MAX_MIB = 256
DEFAULT_TIMEOUT = 60
_LONGEST_TIMEOUT = 1_000_000


def run_tests(
    folder: PathLike,
    *,
    sources: Sequence[PathLike] | PathLike = (),
    table: Sequence[PathLike] | PathLike = (),
    golden: PathLike | None = None,
    operators: Sequence[str] | str = (),
    cases: Sequence[str] | str = (),
    skip: Sequence[str] | str = (),
    per_operator: int | None = None,
    max_mib: float = DEFAULT_MAX_MIB,
    timeout: float = DEFAULT_TIMEOUT,
    rule: Rule | None = None,
    seed: int = 0,
    shapes: Sequence[Mapping[str, Any]] | Mapping[str, Any] = (),
    against: PathLike | None = None,
    max_slowdown: float | None = None,
    search: bool = False,
    executor: Any = None,
    workers: int | None = None,
    **options: Any,
) -> SuiteResults:
    """What `perfmodel test` does; see `docs/operator-tests.md`. After an interruption, it returns what has finished.

    `operators`, `cases` and `skip` are names, in which `*` stands for any text. `shapes` replace the tables: each is
    the keywords of `run` for one case. `options` are those of `launch`.
    """
    if "data" in options:
        raise InputError("a test always computes the outputs, so it does not take data")
    if rule is not None:
        tolerance_for(rule, "f32")
    if golden is not None:
        golden_files(golden)
    settings = SuiteSettings(
        identity=uuid.uuid4().hex,
        sources=tuple(map(_absolute, checkouts_of(sources))),
        options=Options.of(options),
        device=load_device(options["device"]) if "device" in options else None,
        golden=None if golden is None else _absolute(golden),
        rule=rule,
        seed=whole_number("seed", seed, 0),
        timeout=min(_positive("timeout", timeout), _LONGEST_TIMEOUT),
        root=_absolute(folder),
        against=None if against is None else _earlier_version(against),
        max_slowdown=None if max_slowdown is None else allowed_slowdown(max_slowdown),
    )
    if against is None and max_slowdown is not None:
        raise InputError("max_slowdown needs the earlier version to compare with: give its folder with --against")
    collector = Collector(
        root=settings.root,
        device=settings.device,
        tables=list(map(_absolute, _as_list(table))),
        operators=_as_list(operators),
        cases=_as_list(cases),
        skip=_as_list(skip),
        per_operator=None if per_operator is None else whole_number("per_operator", per_operator, 1),
        max_mib=_positive("max_mib", max_mib),
    )

    def run(entries: Sequence[Entry]) -> list[CaseResult | None]:
        results = {at: entry for at, entry in enumerate(entries) if isinstance(entry, CaseResult)}
        to_run = {at: entry for at, entry in enumerate(entries) if isinstance(entry, OperatorCase)}
        results |= _run_all(settings, to_run, executor, workers)
        return list(map(results.get, range(len(entries))))

    listed = [shapes] if isinstance(shapes, Mapping) else list(shapes)
    if listed and (collector.tables or collector.cases):
        raise InputError("listed shapes take the place of a table, so they cannot go with --table or --case")
    entries, without_cases = (
        (listed_entries(settings, listed, collector.max_mib), []) if listed else collector.collect()
    )
    if search:
        return search_shapes(settings, entries, run, collector.max_mib)
    results = run(entries)
    return SuiteResults([result for result in results if result], without_cases, results.count(None))


def _earlier_version(folder: PathLike) -> Path:
    if not (path := _absolute(folder)).is_dir():
        raise InputError(f"there is no folder {path} to test against")
    return path


def _run_all(
    settings: SuiteSettings, cases: dict[int, OperatorCase], executor: Any, workers: int | None
) -> dict[int, CaseResult]:
    """Cases that stand side by side tend to go to one worker, so those that may share a kernel are put together."""
    order = sorted(cases, key=lambda at: _kernel_order(cases[at]))
    tasks: TaskList[CaseResult | str] = TaskList(
        partial(run_isolated, settings), [cases[at] for at in order], crashed=str, name="test", unit="case"
    )
    try:
        finished = run_tasks(tasks, executor, workers)
    finally:
        stop_isolated()
    return {
        order[at]: ended(cases[order[at]].blank, "error", result) if isinstance(result, str) else result
        for at, result in finished.items()
    }


def _kernel_order(case: OperatorCase) -> tuple[Any, ...]:
    types = [[tensor.type.name for tensor in place[:1]] for place in (*case.call.inputs, *case.call.outputs)]
    return case.folder, case.operator_type, types, case.call.nbytes


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= math.inf:
        raise InputError(f"{name} must be a number above zero, not {value!r}")
    return value
