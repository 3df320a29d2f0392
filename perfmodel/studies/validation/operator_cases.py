"""Runs a measured case of an operator's folder or of a program, from its source and as a user's run would."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from perfmodel.api.launching import Options
from perfmodel.api.operators.arguments import tensors_of
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.running import run_call
from perfmodel.api.programs.one_launch import run_until_launch
from perfmodel.api.results import Run
from perfmodel.api.timing_only import with_least_data
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.cpp.operators.definition import TensorDefinition
from perfmodel.cpp.operators.tensor_types import tensor_format
from perfmodel.engine.host_memory import memory_shortage
from perfmodel.engine.record.core import MOST_COMMANDS
from perfmodel.model.device import Device
from perfmodel.model.errors import InputError, KernelError, unknown_name
from perfmodel.model.pipes import V
from perfmodel.model.program import Call, Copy
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import Timeline
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.validation.checkouts import Checkouts
from perfmodel.studies.validation.fields import Case, given, table, text
from perfmodel.studies.validation.recorded_launch import Prediction, RecordedLaunch, pipe_figures

SCORED_FIGURES = ("task_us", "vf_cycles", "vec_us")
"""The first of these that a case has measured is the one that it is scored on."""
_START_STATE = ("l2_start", "code_start", "first_launch")


def scored_figure(case: Case) -> str:
    figures = case.get("measured")
    measured = (name for name in SCORED_FIGURES if isinstance(figures, Mapping) and figures.get(name) is not None)
    return next(measured, SCORED_FIGURES[0])


@dataclass(eq=False)
class SourceCase:
    """A case whose kernel has been run from its source."""

    launch: RecordedLaunch
    figure: str
    note: str | None
    first: Timeline | None = None
    """That of the run itself, which serves the first prediction."""

    def predict(self, device: Device) -> Prediction:
        timeline, self.first = self.first, None
        if timeline is None or timeline.device is not device:
            timeline = self.launch.timeline(device)
        pipes = pipe_figures(timeline)
        value = device.microseconds(timeline.cycles) if self.figure == "task_us" else pipes["vec_us"]
        if self.figure == "vf_cycles":
            value = _cycles_of_repeated_call(timeline) or value * device.chip.clock_mhz
        return Prediction(value, pipes, self.note, self.launch.effort)


def _cycles_of_repeated_call(timeline: Timeline) -> float | None:
    """A benchmark that only repeats one call on the same tile, with no copy between, publishes one call's cycles."""
    group = timeline.groups[0]
    commands, places = group.schedule.program.commands, [each.command for each in group.schedule.operations[V]]
    between = commands[places[0] : places[-1] + 1] if len(places) > 1 else []
    bindings = {command.binding for command in between if type(command) is Call}
    if len(bindings) != 1 or any(type(command) in (Copy, ThreadCall) for command in between):
        return None
    return group.tracks[V].end[0] - group.tracks[V].start[0]


class SourceRunner:
    """Consecutive cases of one operator share its host code and its kernels."""

    def __init__(self, checkouts: Checkouts) -> None:
        self._checkouts = checkouts
        self._loaded: tuple[tuple[Path, Device], Operator | InputError] | None = None
        self._needs_data: set[object] = set()

    def run(self, case: Case, device: Device) -> Run:
        """Raises `InputError` if the case cannot run to its end."""
        if (case.get("operator") is None) == (case.get("program") is None):
            raise InputError("a case names either an operator or a program")
        kind = "program" if case.get("operator") is None else "operator"
        commit = None if case.get("commit") is None else text(case["commit"], "commit")
        root, path = self._checkouts.locate(text(case.get("repo"), "repo"), commit, text(case[kind], kind))
        state = {name: case[name] for name in _START_STATE if case.get(name) is not None}
        # A kernel that has been measured does end, and its faults are ones that the device survives.
        state |= {"keep_going": True, "max_commands": 10 * MOST_COMMANDS}
        try:
            if kind == "program":
                return self._program_run(case, path, device, state)
            return self._operator_run(case, self._operator(root, path, device), Options(device=device, **state))
        except KernelError as error:
            raise InputError("; ".join(str(finding) for finding in error.findings[:3])) from None

    def recorded(self, case: Case, device: Device) -> SourceCase:
        try:
            run = self.run(case, device)
        except InputError:
            raise
        except Exception as error:
            # One case must not cost the hundreds of others that have run for minutes.
            raise InputError(memory_shortage(error) or f"internal error: {type(error).__name__}: {error}") from error
        faults = ", ".join(dict.fromkeys(finding.kind for finding in run.faults))
        note = f"timed in spite of its faults: {faults}" if faults else None
        return SourceCase(RecordedLaunch.of(run), scored_figure(case), note, run.timeline)

    def _program_run(self, case: Case, path: Path, device: Device, state: dict[str, Any]) -> Run:
        if not isinstance(args := given(case, "argv", []), list):
            raise InputError(f"argv must be a list, not {args!r:.60}")
        number, defines = whole_number("launch", given(case, "launch", 0), 0), table(case, "variant")
        sources = self._checkouts.toolkit
        return run_until_launch(path, args, number, defines=defines, sources=sources, device=device, **state)

    def _operator(self, root: Path, path: Path, device: Device) -> Operator:
        if self._loaded is None or self._loaded[0] != (path, device):
            try:
                operator = Operator(path, self._checkouts.toolkit, device)
                if not operator.definition.tiles and operator.folder.missing_dependencies:
                    operator = Operator(path, self._checkouts.others(root), device)
                self._loaded = (path, device), operator
            except InputError as error:
                self._loaded = (path, device), error
        if isinstance(loaded := self._loaded[1], InputError):
            raise loaded
        return loaded

    def _operator_run(self, case: Case, operator: Operator, options: Options) -> Run:
        call = _call_of(case, operator)
        tiling = operator.tiling(call)

        def run(data: bool) -> Run:
            return run_call(operator, call, replace(options, data=data), tiling=tiling)

        # Running with data at once saves a recording that would only be thrown away.
        if (kernel := (operator.folder.path, tiling.key)) in self._needs_data:
            return run(True)
        result, has_data = with_least_data(run)
        if has_data:
            self._needs_data.add(kernel)
        return result


def _call_of(case: Case, operator: Operator) -> OperatorCall:
    inputs, values, formats = (table(case, name) for name in ("inputs", "values", "formats"))
    definitions = {each.name: each for each in operator.definition.inputs}
    for name in (name for name in (*inputs, *values) if name not in definitions):
        raise unknown_name(f"input of {operator.definition.type}", name, definitions)
    tensors = {
        name: _tensors(definitions[name], described, values.get(name), formats.get(name))
        for name, described in inputs.items()
    }
    call = operator.call(tensors, table(case, "attributes"), table(case, "outputs"))
    outputs = {
        name: tuple(_in_format(item, formats.get(name)) for item in items) for name, items in call.outputs.items()
    }
    return replace(call, outputs=outputs)


def _tensors(definition: TensorDefinition, described: Any, values: Any, layout: Any) -> list[TensorSpec] | None:
    items = [_in_format(item, layout) for item in tensors_of(definition, described)]
    return [item if values is None else _with_values(definition, item, values) for item in items] or None


def _in_format(tensor: TensorSpec, layout: Any) -> TensorSpec:
    return tensor if layout is None else replace(tensor, format=tensor_format(text(layout, "a format")))


def _with_values(definition: TensorDefinition, tensor: TensorSpec, values: Any) -> TensorSpec:
    """`values` are its elements, or `{"uniform": [LOW, HIGH]}`."""
    match values:
        case {"uniform": [int() | float() as low, int() | float() as high]} if low <= high:
            return replace(tensor, range=(low, high))
        case list():
            (literal,) = tensors_of(definition, f"{tensor.type.name}:{values}")
            if literal.values is not None and literal.size == tensor.size:
                return replace(tensor, values=literal.values.reshape(tensor.shape))
    forms = f'{tensor.size:,} numbers or {{"uniform": [LOW, HIGH]}}'
    raise InputError(f"the values of {definition.name} must be {forms}, not {values!r:.60}")
