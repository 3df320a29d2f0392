"""Runs a workload: makes its inputs, launches its kernel and verifies its outputs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from perfmodel.api.launch_shapes import LaunchShape
from perfmodel.api.launching import OPTION_NAMES, Options, execute, parameter_names
from perfmodel.api.results import Run
from perfmodel.api.workloads.catalog import find_runnable
from perfmodel.api.workloads.definition import InOut, Input, Output, Tensor, Workload
from perfmodel.api.workloads.inputs import (
    array_for,
    check_fits,
    check_same_batch,
    leading_axes,
    matching,
    matching_golden,
    seeded,
)
from perfmodel.api.workloads.tensor_files import Source, with_files_read
from perfmodel.api.workloads.verification import verify as verify_outputs
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.engine.checks.causes import with_likely_causes
from perfmodel.engine.checks.tolerances import Rule, tolerance_for
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.torch_tensors import each_with_arrays
from perfmodel.model.whole_numbers import whole_number

if TYPE_CHECKING:
    from perfmodel.api.operators.operator import Operator
    from perfmodel.api.operators.workload import OperatorWorkload


def run(
    workload: str | os.PathLike[str] | Workload | Operator | OperatorWorkload,
    /,
    *,
    inputs: Mapping[str, Source] | None = None,
    golden: Mapping[str, Source] | str | os.PathLike[str] | None = None,
    verify: bool = True,
    rule: Rule | None = None,
    seed: int | None = None,
    **keywords: Any,
) -> Run:
    """Runs a built-in kernel, `FILE.py:NAME` or a `@workload`, with its parameters as keywords.

    Inputs that are not given are seeded. The outputs are checked against `golden`, or else the workload's
    reference, under its own tolerance or `rule`. Raises `KernelError` for a fault or a wrong result.
    An input or a golden output may be the path of a `.npy` or a raw file. For the other keywords, see `Options`.

    An operator's folder takes its tensors (`x="bf16:32x7168"`) and attributes as keywords, and in `sources` the other
    checkouts that its code needs. Its `golden` may also be the path of a golden.py, in place of its own.
    """
    if verify not in (True, False):
        raise InputError(f"verify must be true or false, not {verify!r}")
    inputs, golden, keywords = map(each_with_arrays, (inputs, golden, keywords))
    found, keywords = find_runnable(workload, keywords)
    if not isinstance(found, Workload):
        return found.run(inputs, golden, verify, rule, seed, keywords)
    if isinstance(golden, str | os.PathLike):
        raise InputError(f"golden must give an array or a file for each output, as NAME=FILE, and not just '{golden}'")
    with found.imports():
        return _run(found, inputs, golden, verify, rule, 0 if seed is None else seed, keywords)


def _run(
    found: Workload,
    inputs: Mapping[str, Source] | None,
    golden: Mapping[str, Source] | None,
    verify: bool,
    rule: Rule | None,
    seed: int,
    keywords: dict[str, Any],
) -> Run:
    options = Options.of({name: keywords.pop(name) for name in OPTION_NAMES if name in keywords})

    def as_declared() -> list[Tensor]:
        return found.job(options.device, found.parameters(keywords, OPTION_NAMES)).tensors

    given = _arrays("inputs", with_files_read("input", inputs, as_declared))
    parameters = _parameters(found, keywords, given)
    job = found.job(options.device, parameters)
    tensors = job.tensors
    check_fits(tensors, options.device, given, data=options.data)
    rule = job.tolerance if rule is None else rule
    tolerance_for(rule, "f32")

    sources = {tensor.name: tensor for tensor in tensors if isinstance(tensor, Input)}
    results = {tensor.name: tensor for tensor in tensors if isinstance(tensor, Output | InOut)}
    values = _matched("input", given, sources)
    check_same_batch(sources, given)
    expected = _matched("output", _arrays("golden", with_files_read("output", golden, lambda: tensors)), results)
    if options.data:
        seed = whole_number("seed", seed, 0)
        values = {name: values[name] if name in values else seeded(tensor, seed) for name, tensor in sources.items()}
    arrays = {tensor: array_for(tensor, values.get(tensor.name), data=options.data) for tensor in tensors}
    args = [GlobalAddress(arrays[arg]) if isinstance(arg, Tensor) else arg for arg in job.args]

    if not hasattr(job.kernel, "__record__"):  # A compiled kernel's parameters depend on the device.
        parameter_names(job.kernel, args)
    shape = LaunchShape(job.cores, job.threads, job.dynamic_ub_bytes)
    result = execute(job.kernel, args, list(arrays.values()), shape, job.tiling_key, options)
    result.name, result.parameters = found.name, parameters
    result.outputs = {name: data for name, tensor in results.items() if (data := arrays[tensor].data) is not None}
    if verify and result.outputs and (expected or job.reference):
        mismatches = with_likely_causes(verify_outputs(result, job, values, expected, rule), result.reported)
        result.reported = sorted([*result.reported, *mismatches], key=lambda finding: finding.severity != "fault")
    _restore_leading_axes(result.outputs, given, sources)
    return result.checked()


def _arrays(what: str, given: Mapping[str, Array] | None) -> dict[str, Array]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict from names to NumPy arrays")
    for name, array in (given or {}).items():
        if not isinstance(array, np.ndarray):
            raise InputError(f"'{name}' must be a NumPy array or a torch tensor, not {type(array).__name__}")
    return dict(given or {})


def _parameters(workload: Workload, keywords: dict[str, Any], given: dict[str, Array]) -> dict[str, Any]:
    parameters = workload.parameters(keywords, OPTION_NAMES)
    if given and workload.from_inputs is not None:
        implied = workload.parameters(workload.from_inputs(**given))
        for name in workload.from_inputs(**given):
            if name in keywords and parameters[name] != implied[name]:
                raise InputError(f"{name} is {parameters[name]}, and the input arrays imply {implied[name]}")
            parameters[name] = implied[name]
    return parameters


def _matched(what: str, given: dict[str, Array], tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    for name in given.keys() - tensors.keys():
        raise unknown_name(what, name, tensors)
    match = matching if what == "input" else matching_golden
    return {name: match(tensors[name], array) for name, array in given.items()}


def _restore_leading_axes(outputs: dict[str, Array], given: dict[str, Array], sources: Mapping[str, Tensor]) -> None:
    """Outputs get back the batch axes that the caller's inputs came with."""
    for output, values in outputs.items():
        for name, tensor in sources.items():
            same_rank = min(len(tensor.shape), 2) == min(values.ndim, 2) > 0
            if name in given and same_rank and tensor.shape[0] == len(values):
                outputs[output] = values.reshape((*leading_axes(tensor, given[name]), *values.shape[1:]))
                break
