"""A case's run on the earlier version of its operator, and what follows from it for the new version's result."""

from __future__ import annotations

from dataclasses import dataclass, replace

from perfmodel.api.launching import Options
from perfmodel.api.operators.goldens.comparison import FinishedCall, golden_of_arrays
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.running import run_call
from perfmodel.api.operators.unused_outputs import written_arrays
from perfmodel.api.results import Run
from perfmodel.cpp.host.program import HostTiling
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError
from perfmodel.studies.comparison.figures import slowdown_of
from perfmodel.studies.suites.line_changes import line_changes
from perfmodel.studies.suites.results import CaseResult


def earlier_call(old: Operator, call: OperatorCall) -> OperatorCall:
    """An attribute that was added since may be left out only while it has its default."""
    known = [each.name for each in old.definition.attributes]
    for each in call.definition.attributes:
        if each.name not in known and each.default is not None and call.attributes[each.name] != each.default:
            raise InputError(f"it has no attribute {each.name}")
    attributes = {name: value for name, value in call.attributes.items() if name in known}
    absent = {each.name: None for each in old.definition.outputs if each.presence == "optional"}
    own = old.call(call.inputs, attributes, absent | dict(call.outputs))
    return replace(own, in_place=call.in_place, updated=call.updated)


@dataclass(frozen=True)
class Baseline:
    operator: Operator
    run: Run
    outputs: dict[str, Array]
    """As a golden would give them, and so without those that the kernel left alone."""

    @classmethod
    def of(cls, operator: Operator, call: OperatorCall, tiling: HostTiling, options: Options) -> Baseline:
        """A faulty version runs on where it can, since it still has a time."""
        outputs: dict[str, Array] = {}

        def keep_outputs(finished: FinishedCall, _: object) -> list[Finding]:
            written = written_arrays(finished.run)
            for name, values in finished.actual().items():
                if (array := finished.outputs[name][1]).name in written or not array.is_output:
                    outputs[name] = values
            return []

        run = run_call(operator, call, replace(options, keep_going=True), keep_outputs, tiling=tiling)
        return cls(operator, run, outputs)

    def as_golden(self, finished: FinishedCall, rule: Rule | None) -> list[Finding]:
        findings = golden_of_arrays(self.outputs)(finished, rule)
        return [
            replace(each, message=f"against the earlier version, {each.message}") if each.kind == "mismatch" else each
            for each in findings
        ]

    def beside(self, result: CaseResult, operator: Operator, run: Run, max_slowdown: float | None) -> CaseResult:
        slowdown = slowdown_of(self.run.task_us, run.task_us)
        return replace(
            result.with_warnings(*self._warnings(result, run)),
            old_task_us=self.run.task_us,
            slowdown=slowdown,
            too_slow=max_slowdown is not None and slowdown > max_slowdown,
            lines=line_changes(self.run, self.operator.folder, run, operator.folder) if slowdown else (),
        )

    def _warnings(self, result: CaseResult, run: Run) -> list[str]:
        """A golden that was edited along with the kernel would hide that the results have changed."""
        if self.run.faults:
            return ["old_faulty"]
        pairs = ((self.run.outputs[name], run.outputs[name]) for name in self.outputs if name in run.outputs)
        has_changed = result.status == "passed" and any(old.tobytes() != new.tobytes() for old, new in pairs)
        return ["outputs_changed"] * has_changed
