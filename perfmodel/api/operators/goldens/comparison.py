"""Compares the outputs of an operator's run with their expected values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perfmodel.api.operators.goldens.arrays import as_pairs, for_kit, kit_type
from perfmodel.api.operators.goldens.errors import GoldenBroken
from perfmodel.api.operators.goldens.standards import RELATIVE_FLOOR, Standard, standard_for
from perfmodel.api.results import Run
from perfmodel.api.workloads.verification import concluded, located
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec, unpacked
from perfmodel.cpp.operators.tensor_types import TensorType
from perfmodel.engine.checks.mismatch import describe, differences, judge
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.program import GlobalArray

_BLOCK_ELEMENTS = 1 << 20
"""A large output is compared in blocks, which bounds the memory that its differences take."""


class FinishedCall(NamedTuple):
    run: Run
    call: OperatorCall
    """Every input has its values from before the launch."""
    outputs: Mapping[str, tuple[TensorSpec, GlobalArray]]
    """By their names in the run. One whose shape the kernel wrote has that shape."""

    def actual(self) -> dict[str, Array]:
        return {name: for_kit(self.run.outputs[name], tensor) for name, (tensor, _) in self.outputs.items()}


Golden = Callable[[FinishedCall, Rule | None], list[Finding]]
"""Gives a run its verdicts, and returns what is wrong. Without a rule, the vendor's standards apply."""


def golden_of_arrays(expected: Mapping[str, Array]) -> Golden:
    def compare_with_arrays(finished: FinishedCall, rule: Rule | None) -> list[Finding]:
        def standard_of(of_type: TensorType) -> Standard:
            return standard_for(of_type, {}) if rule is None else Standard(rule)

        findings = mismatches(finished, finished.actual(), expected, standard_of)
        return concluded(finished.run, findings, "no golden array was given for it")

    return compare_with_arrays


def mismatches(
    finished: FinishedCall,
    actual: Mapping[str, Array],
    expected: Mapping[str, Array],
    standard_of: Callable[[TensorType], Standard],
) -> list[Finding]:
    """Gives the run a verdict on each output that has expected values. Only their number matters, not their shape."""
    shaped_by_kernel = [each.name for each in finished.call.definition.outputs if each.is_shaped_by_kernel]
    findings: list[Finding] = []
    for name, values in expected.items():
        tensor, array = finished.outputs[name]
        got, wanted = _comparable(actual[name], values, tensor)
        if got.size == wanted.size:
            findings += _judged(finished.run, name, got, wanted.reshape(got.shape), standard_of(tensor.type), array)
        elif name in shaped_by_kernel:
            message = f"the kernel gives '{name}' the shape {tensor.shape}, and the golden gives it {values.shape}"
            findings.append(Finding("mismatch", message))
        else:
            raise GoldenBroken(f"the golden for '{name}' is {values.dtype} {values.shape}, and the output is {tensor}")
    return findings


@np.errstate(all="ignore")
def _comparable(actual: Array, expected: Array, tensor: TensorSpec) -> tuple[Array, Array]:
    """Both in types that the comparison knows. Expected values of a type that NumPy lacks may be given as bytes."""
    name, element = tensor.type.name, kit_type(tensor.type).scalar_type
    if name.startswith("complex"):
        is_real = expected.dtype.kind != "c" and expected.size == tensor.size
        return as_pairs(actual), as_pairs(expected.astype(np.complex128) if is_real else expected)
    if name == "bool":
        return actual.view(np.uint8), expected.astype(np.uint8)
    if expected.dtype.kind == "c":
        raise GoldenBroken(f"the golden gives complex numbers for an output that is {tensor}")
    is_narrow = tensor.type.bits <= 8 and name not in ("i8", "u8")
    if is_narrow and expected.dtype == np.uint8 and expected.size == tensor.nbytes:
        expected = unpacked(np.ascontiguousarray(expected), replace(tensor, type=kit_type(tensor.type)))
    elif element is None:
        expected = np.ascontiguousarray(expected).reshape(-1).view(actual.dtype)
    if name in ("hif8", "e8m0"):
        return actual.view(np.uint8), expected.astype(actual.dtype).view(np.uint8)
    if tensor.type.bits < 8 and element is not None:
        return actual.astype(np.float32), expected.astype(element).astype(np.float32)
    is_known = expected.dtype.kind in "biuf" or expected.dtype == actual.dtype
    return actual, expected if is_known else expected.astype(np.float32)


def _judged(
    run: Run, name: str, actual: Array, expected: Array, standard: Standard, array: GlobalArray
) -> Iterator[Finding]:
    if standard.modulus_rtol:
        expected = _forgiving_small_parts(actual, expected, standard.modulus_rtol)
    if standard.nan_code is not None:
        expected = np.where((expected == standard.nan_code) & (actual == 0), actual, expected)
    rows, wanted = (values.reshape(-1, actual.shape[-1] or 1) for values in (actual, expected))
    step = max(_BLOCK_ELEMENTS // rows.shape[1], 1)
    blocks = [
        differences(rows[first : first + step], wanted[first : first + step], standard.rule, first * rows.shape[1])
        for first in range(0, len(rows) or 1, step)
    ]
    verdict, wrong = judge(actual, blocks, standard.rule)
    if not verdict.passed:
        offsets = wrong.indices * min(array.nbytes / actual.size, actual.itemsize)
        yield located(run, describe(name, verdict, wrong, actual.shape), array, offsets.astype(np.int64))
    elif standard.mean_error < math.inf and (mean := _mean_error(actual, expected)) >= standard.mean_error:
        verdict = replace(verdict, passed=False)
        limit = f"its golden allows less than {standard.mean_error:.3g}"
        yield Finding("mismatch", f"the mean relative error of '{name}' is {mean:.3g}, and {limit}")
    run.verdicts[name] = verdict


@np.errstate(all="ignore")
def _forgiving_small_parts(actual: Array, expected: Array, rtol: float) -> Array:
    pairs = expected.astype(np.float64)
    modulus = np.hypot(pairs[..., :1], pairs[..., 1:])
    return np.where(np.isfinite(modulus) & (np.abs(actual - pairs) <= rtol * modulus), actual, pairs)


@np.errstate(all="ignore")
def _mean_error(actual: Array, expected: Array) -> float:
    got, wanted = actual.astype(np.float64), expected.astype(actual.dtype).astype(np.float64)
    errors = np.abs(got - wanted) / (np.abs(wanted) + RELATIVE_FLOOR)
    finite = errors[np.isfinite(errors)]
    return float(finite.mean()) if len(finite) else 0.0
