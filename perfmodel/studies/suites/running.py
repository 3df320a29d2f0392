"""Runs the cases of one operator, in the process that is set aside for it."""

from __future__ import annotations

import random
import sys
import traceback
import zlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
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
from perfmodel.model.device import Device
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.studies.suites.baseline import Baseline, earlier_call
from perfmodel.studies.suites.calls import check_layouts, flat_names, operator_call, with_integer_inputs
from perfmodel.studies.suites.cases import OperatorCase, SuiteSettings, ended, of_error, of_faults
from perfmodel.studies.suites.earlier import EarlierOperator
from perfmodel.studies.suites.output_shapes import check_golden_sizes, with_golden_shapes
from perfmodel.studies.suites.results import CaseResult

Stage = Literal["build", "input function", "kernel", "golden", "earlier kernel", "changed kernel"]
"""A kernel is a changed one if its time has a limit that the earlier version's run has set."""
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
        except (NoBuildForDevice, ShapesRefused) as error:
            return self._of_refusal(case, error)
        except Exception as error:
            if shortage := memory_shortage(error):
                return ended(case.blank, "error", shortage.partition(";")[0], ["out of memory"])
            if isinstance(error, InputError | OSError):
                return of_error(case.blank, error)
            headline = f"internal error: {type(error).__name__}: {error}"
            return ended(case.blank, "error", f"{headline}\n{''.join(traceback.format_tb(error.__traceback__, -3))}")

    def _of_refusal(self, case: OperatorCase, error: InputError) -> CaseResult:
        """No refusal is excused if the earlier version takes the case."""
        if isinstance(case.earlier, EarlierOperator):
            with suppress(InputError, KernelError):
                old = self._load_earlier(case, case.earlier, self._settings.device)
                old.tiling(operator_call(old, case.call, 0))
                return ended(case.blank, "refused", f"the earlier version takes this case, but {error}")
        if isinstance(error, NoBuildForDevice):
            return ended(case.blank, "skipped", str(error), ["the operator has no build for this device"])
        if case.is_borrowed:
            return ended(case.blank, "skipped", f"it was written for another chip, and {error}")
        return ended(case.blank, "skipped" if case.is_made_up else "refused", str(error))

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
        operator = Operator(_spec(case.folder, case), self._settings.sources, self._settings.device)
        return operator, GoldenFile.of(operator, self._settings.golden)

    def _load_earlier(self, case: OperatorCase, earlier: EarlierOperator, device: Device | None) -> Operator:
        self._announce("build")
        spec = _spec(earlier.folder, case)
        return self._once((spec, device and device.name), partial(Operator, spec, earlier.sources, device))

    def _compile(self, operator: Operator, call: OperatorCall, tiling: HostTiling) -> None:
        self._announce("build")
        source = operator.kernel(call, tiling.key).source
        self._once(source, lambda: operator.compiled(source).findings(operator.device))

    def _run(self, case: OperatorCase) -> CaseResult:
        self._announce("build")
        operator, golden = self._once(case.operator_type, partial(self._load, case))
        if case.is_borrowed:
            check_layouts(operator.definition, case.call)
        if row := with_integer_inputs(operator, case.call):
            return self._run(replace(case, call=row)).with_warnings("table_type")
        self._announce("input function")
        seed = zlib.crc32(f"{self._settings.seed} {case.blank.name}".encode())
        call = operator_call(operator, case.call, seed)
        details = CaseDetails(case.blank.name, case.call.attributes, _ranges_for_golden(call, case))
        if golden is not None and not case.call.input_files:
            _seed_shared_generators(seed)
            try:
                call = golden.with_own_inputs(call, details)
            except GoldenUnavailable:
                # Plain random inputs will do, if the earlier version gets on with them.
                if case.asks_only_golden or not self._as_golden(self._baseline(case, operator, call)):
                    raise
                golden = None
        if case.asks_only_golden:
            self._announce("golden")
            check_golden_sizes(call, _required(golden).expected(call, details))
            return replace(case.blank, status="passed")
        self._announce("build")
        tiling = operator.tiling(call)
        launch = partial(self._launch, case, operator, tiling, partial(self._compare, case, golden, details, seed))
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
        return launch(mended).with_warnings("table_shape")

    def _baseline(self, case: OperatorCase, operator: Operator, call: OperatorCall) -> Baseline | str | None:
        """The earlier version's run, or why there is none."""
        if not isinstance(case.earlier, EarlierOperator):
            return case.earlier
        try:
            old = self._load_earlier(case, case.earlier, operator.device)
            tiling = old.tiling(call := earlier_call(old, call))
            self._compile(old, call, tiling)
            self._announce("earlier kernel")
            return Baseline.of(old, call, tiling, replace(self._settings.options, device=operator.device))
        except (InputError, KernelError) as error:
            return str(error)

    def _as_golden(self, baseline: Baseline | str | None) -> Golden | None:
        """The earlier version stands in for the operator's own golden, but not for one that the user gave."""
        is_usable = self._settings.golden is None and isinstance(baseline, Baseline) and not baseline.run.faults
        return baseline.as_golden if is_usable and isinstance(baseline, Baseline) else None

    def _launch(
        self, case: OperatorCase, operator: Operator, tiling: HostTiling, golden: Golden, call: OperatorCall
    ) -> CaseResult:
        problems: list[InputError] = []
        warnings = ["same_library"] * (isinstance(case.earlier, EarlierOperator) and case.earlier.shares_library)
        blank, settings = replace(case.blank, tiling_key=tiling.key), self._settings

        def compare(finished: FinishedCall, rule: Rule | None) -> list[Finding]:
            """The kernel's own faults matter more than a golden that fails, so such a failure is kept for later."""
            try:
                return golden(finished, rule)
            except InputError as problem:
                if isinstance(problem, GoldenUnavailable) and (stand_in := self._as_golden(baseline)):
                    warnings.append("old_as_golden")
                    return stand_in(finished, rule)
                problems.append(problem)
                return []

        try:
            self._compile(operator, call, tiling)
            baseline = self._baseline(case, operator, call)
            is_limited = isinstance(baseline, Baseline) and settings.max_slowdown is not None
            self._announce("changed kernel" if is_limited else "kernel")
            options = replace(settings.options, device=operator.device)
            run = run_call(operator, call, options, compare, settings.rule, tiling=tiling)
        except KernelError as error:
            return of_faults(blank, error.findings)
        result = _of_run(blank, run, problems).with_warnings(*warnings)
        if isinstance(baseline, Baseline):
            return baseline.beside(result, operator, run, settings.max_slowdown)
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
        _seed_shared_generators(seed)
        return _required(golden)(finished, rule, details)


def _spec(folder: Path, case: OperatorCase) -> str:
    return f"{folder}:{case.operator_type}" if case.operator_type else str(folder)


def _required(golden: GoldenFile | None) -> GoldenFile:
    if golden is None:
        raise GoldenUnavailable(f"it has no golden in {ASSETS_FOLDER}; give your own with --golden")
    return golden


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
