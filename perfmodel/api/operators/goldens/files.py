"""An operator's golden.py: it may rewrite the inputs, it gives the expected outputs, and it may compare them itself."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from perfmodel.api.operators.goldens.arrays import flattened, for_kit, from_kit, wider_type
from perfmodel.api.operators.goldens.assets import Asset, Assets
from perfmodel.api.operators.goldens.calling import CaseDetails, called, input_arrays, keywords_of
from perfmodel.api.operators.goldens.comparison import FinishedCall, mismatches
from perfmodel.api.operators.goldens.errors import GoldenBroken, GoldenUnavailable, blamed_on
from perfmodel.api.operators.goldens.hooks import hook_arguments, own_findings
from perfmodel.api.operators.goldens.standards import Standard, standard_for
from perfmodel.api.operators.memory import item_names
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.unused_outputs import excuse_unwritten, written_arrays
from perfmodel.api.workloads.verification import concluded
from perfmodel.cpp.operators.calls import OperatorCall, Tensors, TensorSpec
from perfmodel.cpp.operators.definition import TensorDefinition
from perfmodel.cpp.operators.tensor_types import TensorType
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError

ASSETS_FOLDER = "tests/assets"

_NO_CASE = CaseDetails()


def golden_files(given: str | os.PathLike[str]) -> list[Path]:
    """The user's own golden: one Python file, or a folder that is laid out like `tests/assets`."""
    path = Path(given).expanduser().absolute()
    if files := [path] if path.is_file() else _python_files(path):
        return files
    raise InputError(f"there is no golden at {given}; give a Python file, or a folder that has golden.py")


def _python_files(folder: Path) -> list[Path]:
    """None at all, unless one is a golden: the others may be scripts, which must not be run."""
    files = [file for file in folder.glob("*.py") if not file.name.startswith(("_", "."))]
    marks = (b"__golden__", b"__spec__")
    has_golden = any(file.name == "golden.py" or any(mark in file.read_bytes() for mark in marks) for file in files)
    return files if has_golden else []


class GoldenFile:
    """It is a `Golden`. Its files are loaded on first use, and not again."""

    def __init__(self, operator: Operator, files: list[Path]) -> None:
        self._assets = Assets(files, operator.definition.type)
        self._name, self._soc = operator.name, operator.folder.architecture.soc

    @classmethod
    def of(cls, operator: Operator, given: str | os.PathLike[str] | None = None) -> GoldenFile | None:
        """The one that the user gave, or else the operator's own if it has one."""
        files = _python_files(operator.folder.path / ASSETS_FOLDER) if given is None else golden_files(given)
        return cls(operator, files) if files else None

    def with_own_inputs(self, call: OperatorCall, case: CaseDetails) -> OperatorCall:
        """The call after the operator's `__input__` function, if it has one, has rewritten the inputs' values."""
        if (maker := self._assets.input_maker) is None:
            return call
        arrays, keywords = input_arrays(call), keywords_of(call, case, self._soc) | {"input_ranges": case.ranges}
        with self._running(maker, "its input function"):
            returned = called(maker.value, call, arrays, keywords)
            new = _by_name(call.definition.inputs, call.inputs, arrays if returned is None else returned)
            inputs = {
                each.name: tuple(map(_with_values, items, [new.get(name) for name in item_names(each, items)]))
                for each in call.definition.inputs
                if (items := call.inputs.get(each.name))
            }
        return replace(call, inputs=inputs)

    def expected(self, call: OperatorCall, case: CaseDetails = _NO_CASE, *, widen: bool = False) -> dict[str, Array]:
        """By the outputs' names in a run. The golden gives None for an output that is not to be compared."""
        if (golden := self._assets.golden) is None:
            raise GoldenUnavailable(f"{self._assets.files[0]} registers no golden for the kernel of {self._name}")
        arrays, keywords = input_arrays(call, widen=widen), keywords_of(call, case, self._soc, widen=widen)
        with self._running(golden, "its golden"):
            found = _by_name(call.definition.outputs, call.outputs, called(golden.value, call, arrays, keywords))
        if call.outputs and not found:
            raise GoldenBroken(f"its golden returned no array (at {golden.file})")
        return found

    def __call__(self, finished: FinishedCall, rule: Rule | None, case: CaseDetails = _NO_CASE) -> list[Finding]:
        types = {tensor.type for tensor, _ in finished.outputs.values()}
        standards = {each: self._standard(each) if rule is None else Standard(rule) for each in types}
        wishes = {standard.widens_golden for standard in standards.values()}
        can_widen = any(wider_type(item.type) != item.type for items in finished.call.inputs.values() for item in items)
        is_widened = True in wishes
        try:
            findings = self._compared(finished, standards, case, widen=is_widened)
        except GoldenBroken as error:
            if is_widened or not can_widen:
                raise
            # A golden that only ever got wider inputs may not know a type, such as bfloat16.
            try:
                findings, is_widened = self._compared(finished, standards, case, widen=True), True
            except GoldenBroken:
                raise error from None
        if findings and None in wishes and not is_widened and can_widen:
            # The kit's newer releases compute the golden in wider types, and an operator may be written for either.
            verdicts = dict(finished.run.verdicts)
            with suppress(GoldenBroken):
                findings = findings if self._compared(finished, standards, case, widen=True) else []
            finished.run.verdicts.update(verdicts if findings else {})
        compares_itself = self._assets.of_spec("compare") is not None
        # A golden leaves out an output that means nothing in this call, and its own comparison may ignore a part.
        unchecked, ignores_parts = finished.run.unchecked, compares_itself and not findings
        excuse_unwritten(finished.run, unchecked, "the unchecked output", even_in_part=ignores_parts)
        if compares_itself:
            finished.run.verified = not findings
            return findings
        return concluded(finished.run, findings, "its golden does not return it")

    def _standard(self, of_type: TensorType) -> Standard:
        if (tolerances := self._assets.of_spec("tolerance")) is None:
            return standard_for(of_type, {})
        with blamed_on(tolerances.file, "reading its golden's tolerance"):
            return standard_for(of_type, tolerances.value)

    def _compared(
        self, finished: FinishedCall, standards: Mapping[TensorType, Standard], case: CaseDetails, *, widen: bool
    ) -> list[Finding]:
        call, actual, expected = finished.call, finished.actual(), self.expected(finished.call, case, widen=widen)
        outputs = call.definition.outputs
        if hook := self._assets.of_spec("pre_compare"):
            with self._running(hook, "its pre_compare"):
                both = hook_arguments(call, actual, expected)
                returned = hook.value(*both)
                both = both if returned is None else list(returned)
                halves = both[: len(outputs)], both[len(outputs) :]
                actual, expected = (_by_name(outputs, call.outputs, half) for half in halves)
        if hook := self._assets.of_spec("compare"):
            with self._running(hook, "its compare"):
                return list(own_findings(hook.value, call, case, hook_arguments(call, actual, expected)))
        return mismatches(finished, actual, _without_kit_fills(finished, expected), standards.__getitem__)

    @contextmanager
    def _running(self, asset: Asset, what: str) -> Iterator[None]:
        """Test data overflows on purpose, so warnings would only be noise."""
        with blamed_on(asset.file, what), self._assets.neighbours.importable(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with np.errstate(all="ignore"):
                yield


def _without_kit_fills(finished: FinishedCall, expected: dict[str, Array]) -> dict[str, Array]:
    """The kit fills outputs with ones, so a golden gives ones for an optional output that is to be left alone."""
    optional = {each.name for each in finished.call.definition.outputs if each.presence == "optional"}
    filled = {name for name in optional & expected.keys() if (expected[name] == 1).all()}
    left_alone = filled and filled - written_arrays(finished.run)
    return {name: values for name, values in expected.items() if name not in left_alone}


def _by_name(definitions: Sequence[TensorDefinition], tensors: Tensors, returned: Any) -> dict[str, Array]:
    """Absent tensors keep their places among what was returned, unless it has just one array for each that is there."""
    names = {each.name: item_names(each, tensors.get(each.name, ())) for each in definitions}
    if isinstance(returned, Mapping):
        if unknown := returned.keys() - names.keys():
            raise KeyError(f"it returned {', '.join(map(str, unknown))}; the operator has {', '.join(names)}")
        returned = [returned.get(name, [None] * (len(items) or 1)) for name, items in names.items()]
    arrays, present = list(flattened(returned)), [name for items in names.values() for name in items]
    places = [name for items in names.values() for name in items or [""]]
    is_compact = len(arrays) == len(present) and all(array is not None for array in arrays)
    pairs = zip(present if is_compact else places, arrays, strict=False)
    return {name: array for name, array in pairs if name and array is not None}


def _with_values(tensor: TensorSpec, values: Array | None) -> TensorSpec:
    assert tensor.values is not None
    if values is None or values.size != for_kit(tensor.values, tensor).size and values.size != tensor.size:
        returned = "nothing" if values is None else f"the shape {values.shape}"
        raise GoldenBroken(f"its input function returned {returned} for an input that is {tensor}")
    return replace(tensor, values=from_kit(values, tensor), shape_for_golden=values.shape)
