"""Runs one call of an operator: its tiling, its kernel, and the comparison of its outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from perfmodel.api.launching import Options, execute
from perfmodel.api.operators.arrays import storage, stored
from perfmodel.api.operators.memory import OperatorMemory, item_names, with_seeded_values
from perfmodel.api.operators.operator import Operator
from perfmodel.api.results import Run
from perfmodel.api.workloads.definition import Job
from perfmodel.api.workloads.verification import verify
from perfmodel.cpp.host.program import HostTiling
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.engine.checks.tolerances import Rule, tolerance_for
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError, KernelError, fault
from perfmodel.model.program import SyncAll

Golden = Callable[[OperatorCall], Mapping[str, Array | Sequence[Array] | None]]
"""Takes a call in which every input has its values, and gives the expected outputs by name. It must not change them."""

DEFAULT_RULE = "vendor"
"""An operator's golden is written to be compared by the rule of the vendor's test kit."""
_BATCH_MODE = 1


class GoldenUnavailable(InputError):
    """The expected values cannot be worked out on this machine. The run stands, without a verdict."""


def run_call(
    operator: Operator,
    call: OperatorCall,
    options: Options,
    golden: Golden | None = None,
    rule: Rule = DEFAULT_RULE,
    seed: int = 0,
) -> Run:
    """A run with all its findings, faults included. Raises `KernelError` only if a fault stopped it.

    Inputs without values are seeded. What the folder turns off, such as automatic synchronisation, is off.
    """
    tolerance_for(rule, "f32")
    tiling = operator.tiling(call)
    _check_cores(operator, tiling)
    chosen = operator.kernel(call, tiling.key)
    kernel = operator.compiled(chosen.source)
    # The kernel is handed what lies behind the part that Ascend C keeps for itself.
    asked, kept = next(iter(tiling.workspaces), 0), operator.folder.architecture.library_workspace_bytes
    memory = OperatorMemory(call, max(asked - kept, 0), options.device, seed, data=options.data)
    switched_off: dict[str, Any] = dict.fromkeys(operator.options.switched_off, False)
    options = replace(options, **switched_off)
    try:
        run = execute(kernel, [*memory.addresses, tiling.data], memory.arrays, tiling.cores, tiling.key, options)
    except KernelError as error:
        raise KernelError([_with_workspace_hint(finding, asked, kept) for finding in error.findings]) from None
    run.name, run.parameters, run.outputs = operator.name, _parameters(call), memory.results()
    findings = [_with_workspace_hint(finding, asked, kept) for finding in run.reported]
    if tiling.schedule_mode != _BATCH_MODE and not chosen.sets_batch_mode and tiling.cores > 1:
        findings += _schedule_mode_warning(run)
    if golden is not None and options.data:
        try:
            if expected := dict(_expected(golden(with_seeded_values(call, seed)), call, memory)):
                findings += verify(run, Job(kernel, ()), {}, expected, rule)
        except GoldenUnavailable as error:
            findings.append(Finding("unverified", f"the outputs were not compared: {error}", severity="warning"))
    run.reported = sorted(findings, key=lambda finding: finding.severity != "fault")
    run.outputs = memory.in_own_types(run.outputs)
    return run


def _check_cores(operator: Operator, tiling: HostTiling) -> None:
    asks = f"{operator.definition.type}'s tiling asks for {tiling.cores:,} cores"
    if tiling.cores == 0:
        raise fault("block_dim", f"{asks}, which the runtime refuses; it must call SetBlockDim with 1 or more")
    if tiling.cores > (cores := operator.device.chip.cores):
        raise fault(
            "unsupported", f"{asks}, and {operator.device.name} has {cores}; running them in turns is not modelled"
        )


def _with_workspace_hint(finding: Finding, asked: int, kept: int) -> Finding:
    if finding.kind != "out_of_bounds" or "'workspace'" not in finding.message:
        return finding
    hint = f"The tiling asked for {asked:,} bytes of workspace, and Ascend C keeps the first {kept:,}"
    return replace(finding, message=f"{finding.message}. {hint} (GetLibApiWorkSpaceSize)")


def _schedule_mode_warning(run: Run) -> Iterator[Finding]:
    sites = {command.site for program in run.programs for command in program.commands if type(command) is SyncAll}
    if sites:
        message = (
            "the kernel calls SyncAll, and the tiling does not call SetScheduleMode(1). Its cores may then start apart,"
            " and it can deadlock with another stream's kernel that holds the rest"
        )
        yield Finding("schedule_mode", message, tuple(sorted(sites)), severity="warning")


def _parameters(call: OperatorCall) -> dict[str, Any]:
    return {name: "+".join(map(str, items)) for name, items in call.inputs.items()} | dict(call.attributes)


def _expected(golden: Mapping[str, Any], call: OperatorCall, memory: OperatorMemory) -> Iterator[tuple[str, Array]]:
    """Each expected tensor under its name in the results, as the model keeps its output."""
    for output in call.definition.outputs:
        names, given = item_names(output, call.outputs.get(output.name, ())), golden.get(output.name)
        if given is not None and names:
            arrays = given if output.presence == "list" and isinstance(given, list | tuple) else [given]
            if len(arrays) != len(names):
                raise InputError(f"the golden has {len(arrays)} tensors for '{output.name}', which has {len(names)}")
            for name, values in zip(names, arrays, strict=True):
                yield name, _as_output(name, np.asarray(values), memory.outputs[name][0])


def _as_output(name: str, values: Array, tensor: TensorSpec) -> Array:
    dtype, shape = storage(tensor)
    is_as_bits = tensor.type.scalar_type is None and values.nbytes == tensor.nbytes
    if not is_as_bits and (values.size != tensor.size or tensor.type.scalar_type is None):
        raise InputError(
            f"the golden for '{name}' is {values.dtype} of shape {values.shape}, and the output is {tensor}"
        )
    if dtype.is_float and shape == tensor.shape and values.dtype in (np.float32, np.float64):
        return values.reshape(shape)  # It may be more precise than the output.
    return stored(values if is_as_bits else values.astype(tensor.type.scalar_type, copy=False), tensor)
