"""An operator's folder wherever a workload is taken: its tensors and attributes are the parameters."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from perfmodel.api.launching import OPTION_NAMES, Options
from perfmodel.api.operators.arguments import tensors_of
from perfmodel.api.operators.arrays import read_values
from perfmodel.api.operators.goldens.comparison import Golden, golden_of_arrays
from perfmodel.api.operators.goldens.files import GoldenFile
from perfmodel.api.operators.memory import item_names
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.running import run_call
from perfmodel.api.results import Run
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.cpp.operators.definition import TensorDefinition
from perfmodel.cpp.source.request import PathLike
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.device import Device, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.whole_numbers import whole_number

_OUR_KEYWORDS = (*OPTION_NAMES, "inputs", "golden", "verify", "rule", "seed", "sources")
"""An operator's own name that is among these is written with `_` after it."""


class OperatorWorkload:
    """It has what sweeps ask of a `Workload`. The host code is built once for each device that it runs on."""

    neighbours = None
    tuning: Mapping[str, Sequence[Any]] = {}
    """An operator's tiling is its own choice, so there is nothing to search."""

    def __init__(self, spec: PathLike | Operator, sources: Any = (), device: Any = None) -> None:
        first = spec if isinstance(spec, Operator) else Operator(spec, sources, device)
        self.name, self.definition, self.device = first.name, first.definition, first.device
        self._spec, self._sources = f"{first.folder.path}:{first.definition.type}", first.folder.checkouts
        self._operators = [first]

    def operator(self, device: Device) -> Operator:
        same = (each for each in self._operators if each.device is device or vars(each.device) == vars(device))
        if not (found := next(same, None)):
            self._operators.append(found := Operator(self._spec, self._sources, device))
        return found

    def imports(self) -> AbstractContextManager[None]:
        return nullcontext()

    @property
    def defaults(self) -> dict[str, Any]:
        """No tensor counts as required, since it may come in `inputs`. A run says what is missing."""
        tensors = {each.name: None for each in (*self.definition.inputs, *self.definition.outputs)}
        required = inspect.Parameter.empty
        attributes = {
            each.name: required if each.default is None else each.default for each in self.definition.attributes
        }
        return {name + "_" * (name in _OUR_KEYWORDS): value for name, value in (tensors | attributes).items()}

    def parameters(self, given: Mapping[str, Any], other_names: Sequence[str] = ()) -> dict[str, Any]:
        """The keywords under the operator's own names."""
        known = self.defaults
        for name in (name for name in given if name not in known):
            raise unknown_name(f"input or attribute of {self.definition.type}", name, [*known, *other_names])
        return {name[:-1] if name[:-1] in _OUR_KEYWORDS and name[-1] == "_" else name: given[name] for name in given}

    def run(
        self,
        inputs: Mapping[str, Any] | None,
        golden: Mapping[str, Any] | PathLike | None,
        verify: bool,
        rule: Rule | None,
        seed: int | None,
        keywords: dict[str, Any],
    ) -> Run:
        """Takes the arguments of `pm.run`."""
        if _is_tensor(seed) and "seed_" in self.defaults:
            keywords, seed = keywords | {"seed_": seed}, None
        keywords = self._with_own_names(keywords, seed)
        options = {name: keywords.pop(name) for name in OPTION_NAMES if name in keywords}
        options["device"] = load_device(options.get("device", self.device))
        operator, seed = self.operator(options["device"]), whole_number("seed", seed or 0, 0)
        call = self._call(operator, self.parameters(keywords), _by_name("inputs", inputs), seed)
        reference: Golden | None
        if isinstance(golden, str | os.PathLike):
            reference = GoldenFile.of(operator, golden)
        elif arrays := _by_name("golden", golden):
            reference = _given_golden(call, arrays)
        else:
            reference = GoldenFile.of(operator)
        return run_call(operator, call, Options.of(options), reference if verify else None, rule, seed).checked()

    def call_of(self, keywords: Mapping[str, Any]) -> OperatorCall:
        """The call that `run` would make of these inputs and attributes, on the first device."""
        return self._call(self.operator(self.device), self.parameters(keywords), {}, 0)

    def _with_own_names(self, keywords: dict[str, Any], seed: int | None) -> dict[str, Any]:
        """Where a keyword of ours can only be meant for the operator, it needs no `_`. A seed serves both."""
        own = {"seed_": seed} if seed is not None and "seed_" in self.defaults else {}
        for name, value in keywords.items():
            is_own = _is_tensor(value) and name in _OUR_KEYWORDS and f"{name}_" in self.defaults
            own[f"{name}_" if is_own else name] = value
        return own

    def _call(
        self, operator: Operator, parameters: dict[str, Any], inputs: Mapping[str, Any], seed: int
    ) -> OperatorCall:
        definition = operator.definition
        # The command line reads `none` as None, and for text such as a reduction that is the value that was meant.
        attributes = {each.name: parameters.pop(each.name) for each in definition.attributes if each.name in parameters}
        texts = [each.name for each in definition.attributes if each.kind == "String"]
        attributes |= {name: "none" for name in texts if attributes.get(name, "") is None}
        names = [each.name for each in definition.inputs]
        for name in (name for name in inputs if name.partition("[")[0] not in names):
            raise unknown_name(f"input of {definition.type}", name, names)
        tensors = {each.name: _input(each, parameters.pop(each.name, None), inputs) for each in definition.inputs}
        return operator.call(tensors, attributes, parameters, seed)

    def __getstate__(self) -> dict[str, Any]:
        """Another process builds the host code for itself, or finds it in its own cache."""
        return vars(self) | {"_operators": []}


def _is_tensor(value: Any) -> bool:
    return isinstance(value, np.ndarray) or isinstance(value, str) and ":" in value


def _by_name(what: str, given: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError(f"{what} must be a dict from names to NumPy arrays")
    return given or {}


def _items(definition: TensorDefinition, given: Mapping[str, Any]) -> dict[int, Any]:
    """What is given for a tensor, by its place in the list. An item of a list may be named by itself, as `x[0]`."""
    whole = given.get(definition.name)
    is_list = definition.presence == "list" and isinstance(whole, list | tuple)
    items = dict(enumerate(given[definition.name] if is_list else [] if whole is None else [whole]))
    for name, item in given.items():
        if name.startswith(f"{definition.name}["):
            if not (index := name[len(definition.name) + 1 :].removesuffix("]")).isdecimal():
                raise InputError(f"write an item of a list as {definition.name}[0], not {name}")
            items[int(index)] = item
    return items


def _input(definition: TensorDefinition, described: Any, inputs: Mapping[str, Any]) -> list[TensorSpec] | None:
    """The tensors that a keyword describes, with the values that `inputs` has for them."""
    tensors = dict(enumerate(tensors_of(definition, described)))
    for index, given in _items(definition, inputs).items():
        declared = tensors.get(index)
        if isinstance(given, os.PathLike) or isinstance(given, str) and (":" not in given or os.path.exists(given)):
            given = read_values(definition.name, given, declared)
        if declared and declared.type.scalar_type is None and getattr(given, "nbytes", None) == declared.nbytes:
            tensors[index] = replace(declared, values=np.ascontiguousarray(given))
            continue
        (actual,) = tensors_of(replace(definition, presence="required"), given)
        if declared and (declared.type, declared.size) != (actual.type, actual.size):
            raise InputError(f"{definition.name} is given as {declared}, and its values are {actual}")
        if declared and actual.values is not None:
            actual = replace(declared, values=actual.values.reshape(declared.shape))
        tensors[index] = actual
    if gaps := set(range(len(tensors))) - tensors.keys():
        raise InputError(f"{definition.name}[{min(gaps)}] is missing")
    return [tensors[index] for index in range(len(tensors))] or None


def _given_golden(call: OperatorCall, golden: Mapping[str, Any]) -> Golden:
    known = {name for each in call.definition.outputs for name in item_names(each, call.outputs.get(each.name, ()))}
    for name in (name for name in golden if name not in known and name not in call.outputs):
        raise unknown_name("output", name, sorted(known))
    expected = {}
    for output in call.definition.outputs:
        if items := _items(output, golden):
            tensors = call.outputs[output.name]
            if sorted(items) != list(range(len(tensors))):
                raise InputError(f"the golden has {len(items)} tensors for '{output.name}', which has {len(tensors)}")
            for index, name in enumerate(item_names(output, tensors)):
                is_file = isinstance(item := items[index], str | os.PathLike)
                expected[name] = read_values(name, item, tensors[index]) if is_file else np.asarray(item)
    return golden_of_arrays(expected)
