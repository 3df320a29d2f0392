"""Runs the cases of one operator, in the process that is set aside for it."""

from __future__ import annotations

import random
import sys
import traceback
import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from perfmodel.api.operators.arrays import read_values
from perfmodel.api.operators.goldens.arrays import for_kit
from perfmodel.api.operators.goldens.calling import CaseDetails, by_definition
from perfmodel.api.operators.goldens.comparison import FinishedCall, Golden, golden_of_arrays
from perfmodel.api.operators.goldens.errors import GoldenUnavailable
from perfmodel.api.operators.goldens.files import ASSETS_FOLDER, GoldenFile
from perfmodel.api.operators.operator import NoBuildForDevice, Operator
from perfmodel.api.operators.running import run_call
from perfmodel.api.results import Run
from perfmodel.cpp.host.program import HostTiling, ShapesRefused
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.engine.host_memory import memory_shortage
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.studies.suites.baseline import Baseline
from perfmodel.studies.suites.calls import flat_names, operator_call, with_integer_inputs
from perfmodel.studies.suites.cases import OperatorCase, SuiteSettings, ended, of_faults
from perfmodel.studies.suites.output_shapes import with_golden_shapes
from perfmodel.studies.suites.results import CaseResult

Stage = Literal["build", "input function", "kernel", "golden"]
Made = TypeVar("Made")


class CaseRunner:
    """`announce` is told of each stage as it begins, so that a crash or a hang can be blamed on the right one."""

    def __init__(self, settings: SuiteSettings, announce: Callable[[Stage], None]) -> None:
        self._settings, self._announce = settings, announce
        self._made: dict[Hashable, Any] = {}

    def result(self, case: OperatorCase) -> CaseResult:
        try:
            return self._run(case)
        except KernelError as error:
            return of_faults(case.blank, error.findings)
        except NoBuildForDevice as error:
            return ended(case.blank, "skipped", str(error), ["the operator has no build for this device"])
        except ShapesRefused as error:
            if case.is_borrowed:
                return ended(case.blank, "skipped", f"it was written for another chip, and {error}")
            return ended(case.blank, "refused", str(error))
        except Exception as error:
            if shortage := memory_shortage(error):
                return ended(case.blank, "error", shortage.partition(";")[0], ["out of memory"])
            if isinstance(error, InputError | OSError):
                return ended(case.blank, "error", str(error))
            headline = f"internal error: {type(error).__name__}: {error}"
            return ended(case.blank, "error", f"{headline}\n{''.join(traceback.format_tb(error.__traceback__, -3))}")

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """A failure is remembered too, since the cache keeps only builds that succeed."""
        if key not in self._made:
            try:
                self._made[key] = make()
            except (InputError, KernelError) as error:
                self._made[key] = error
        if isinstance(made := self._made[key], Exception):
            raise made.with_traceback(None)
        return made  # type: ignore[no-any-return]

    def _load(self, case: OperatorCase) -> tuple[Operator, GoldenFile | None]:
        spec = f"{case.folder}:{case.operator_type}" if case.operator_type else case.folder
        operator = Operator(spec, self._settings.sources, self._settings.device)
        return operator, GoldenFile.of(operator, self._settings.golden)

    def _run(self, case: OperatorCase) -> CaseResult:
        self._announce("build")
        operator, golden = self._once(case.operator_type, partial(self._load, case))
        if row := with_integer_inputs(operator, case.call):
            return _with_warning(self._run(replace(case, call=row)), "table_type")
        self._announce("input function")
        seed = zlib.crc32(f"{self._settings.seed} {case.blank.name}".encode())
        call = operator_call(operator, case.call, seed)
        details = CaseDetails(case.blank.name, case.call.attributes, _ranges_for_golden(call, case))
        if golden is not None and not case.call.input_files:
            _seed_shared_generators(seed)
            call = golden.with_own_inputs(call, details)
        self._announce("build")
        tiling = operator.tiling(call)
        baseline, compare = self._baseline(case, operator, call), partial(self._compare, case, golden, details, seed)
        has_expected = golden is not None or case.call.golden_files
        if not has_expected and isinstance(baseline, Baseline) and not baseline.run.faults:
            result = self._launch(case, operator, tiling, baseline, golden_of_arrays(baseline.outputs), call)
            return _with_warning(result, "old_as_golden")
        launch = partial(self._launch, case, operator, tiling, baseline, compare)
        result = launch(call)
        if golden is None or case.call.golden_files or not _may_come_of_shapes(result):
            return result
        self._announce("golden")
        try:
            expected = golden.expected(call, details)
        except InputError:
            return result
        if (mended := with_golden_shapes(operator, call, expected)) is None:
            return result
        return _with_warning(launch(mended), "table_shape")

    def _baseline(self, case: OperatorCase, operator: Operator, call: OperatorCall) -> Baseline | str | None:
        """The earlier version's run, or why there is none."""
        settings = self._settings
        if settings.against is None:
            return None
        spec = f"{settings.against / case.folder.relative_to(settings.root)}:{operator.definition.type}"
        try:
            old = self._once(spec, partial(Operator, spec, settings.sources, operator.device))
            return Baseline.of(old, call, replace(settings.options, device=operator.device))
        except (InputError, KernelError) as error:
            return str(error)

    def _launch(
        self,
        case: OperatorCase,
        operator: Operator,
        tiling: HostTiling,
        baseline: Baseline | str | None,
        golden: Golden,
        call: OperatorCall,
    ) -> CaseResult:
        problems: list[InputError] = []

        def compare(finished: FinishedCall, rule: Rule | None) -> list[Finding]:
            """The kernel's own faults matter more than a golden that fails, so such a failure is kept for later."""
            try:
                return golden(finished, rule)
            except InputError as problem:
                problems.append(problem)
                return []

        try:
            source = operator.kernel(call, tiling.key).source
            self._once(source, lambda: operator.compiled(source).findings(operator.device))
            self._announce("kernel")
            options = replace(self._settings.options, device=operator.device)
            run = run_call(operator, call, options, compare, self._settings.rule, tiling=tiling)
        except KernelError as error:
            return of_faults(case.blank, error.findings)
        result = _of_run(case.blank, run, problems)
        if isinstance(baseline, Baseline):
            return baseline.beside(result, operator, run, self._settings.max_slowdown)
        return replace(result, old_reason=baseline)

    def _compare(
        self,
        case: OperatorCase,
        golden: GoldenFile | None,
        details: CaseDetails,
        seed: int,
        finished: FinishedCall,
        rule: Rule | None,
    ) -> list[Finding]:
        self._announce("golden")
        if case.call.golden_files:
            return golden_of_arrays(_golden_arrays(finished, case))(finished, rule)
        if golden is None:
            raise GoldenUnavailable(f"it has no golden in {ASSETS_FOLDER}; give your own with --golden")
        _seed_shared_generators(seed)
        return golden(finished, rule, details)


def _with_warning(result: CaseResult, kind: str) -> CaseResult:
    return replace(result, warnings=(*result.warnings, kind))


def _may_come_of_shapes(result: CaseResult) -> bool:
    """Whether an output of the wrong size in the table could explain it."""
    is_of_golden = (result.reason or "").startswith("the golden for")
    return is_of_golden or not {"out_of_bounds", "undefined_output"}.isdisjoint(result.causes)


def _ranges_for_golden(call: OperatorCall, case: OperatorCase) -> Sequence[Any]:
    ranges = iter([each for place in case.call.ranges for each in place])
    return by_definition(call.definition.inputs, call.inputs, lambda _: next(ranges))


def _golden_arrays(finished: FinishedCall, case: OperatorCase) -> dict[str, Any]:
    names = flat_names(finished.call.definition.outputs, finished.call.outputs)
    files = {name: file for name, file in zip(names, case.call.golden_files, strict=False) if name and file}
    tensors = {name: finished.outputs[name][0] for name in files}
    return {name: for_kit(read_values(name, files[name], tensor), tensor) for name, tensor in tensors.items()}


def _seed_shared_generators(seed: int) -> None:
    """Operators' own functions draw from these, and a case must get the same data whichever cases ran before it."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _of_run(blank: CaseResult, run: Run, problems: Sequence[InputError]) -> CaseResult:
    warnings = tuple(dict.fromkeys(finding.kind for finding in run.reported if finding.severity == "warning"))
    timed = replace(blank, task_us=run.task_us, warnings=warnings)
    if run.faults:
        return of_faults(timed, run.faults)
    if problems:
        return ended(timed, "error", str(problems[0]))
    return replace(timed, status="passed")
