"""Runs one call of an operator: its tiling, its kernel, and the comparison of its outputs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from perfmodel.api.launch_shapes import LaunchShape
from perfmodel.api.launching import Options, execute
from perfmodel.api.operators.goldens.comparison import FinishedCall, Golden
from perfmodel.api.operators.goldens.errors import GoldenBroken, GoldenUnavailable
from perfmodel.api.operators.memory import OperatorMemory, with_seeded_values
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.unused_outputs import (
    excuse_unwritten,
    explain_untouched,
    masked_outputs,
    switched_off_outputs,
    written_arrays,
)
from perfmodel.api.results import Run
from perfmodel.cpp.host.program import HostTiling
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.engine.checks.threads_cache import overwritten_cache
from perfmodel.engine.checks.tolerances import Rule, tolerance_for
from perfmodel.model.device import DEFAULT_DEVICE
from perfmodel.model.errors import Finding, KernelError, fault
from perfmodel.model.handovers import CoreWait
from perfmodel.model.program import SyncAll
from perfmodel.model.thread_calls import MOST_BLOCKS

_BATCH_MODE = 1


def run_call(
    operator: Operator,
    call: OperatorCall,
    options: Options,
    golden: Golden | None = None,
    rule: Rule | None = None,
    seed: int = 0,
    tiling: HostTiling | None = None,
) -> Run:
    """A run with all its findings, faults included. Raises `KernelError` only if a fault stopped it.

    Inputs without values are seeded. What the folder turns off, such as automatic synchronisation, is off. `tiling`
    is that of this call, if the caller already has it.
    """
    if rule is not None:
        tolerance_for(rule, "f32")
    tiling = tiling or operator.tiling(call)
    # The runtime launches nothing if all outputs are empty, so a tiling may then ask for no cores.
    outputs = [item for items in call.outputs.values() for item in items]
    is_skipped = tiling.cores == 0 and bool(outputs) and not any(item.size for item in outputs)
    tiling = replace(tiling, cores=1) if is_skipped else tiling
    _check_cores(operator, tiling)
    chosen = operator.kernel(call, tiling.key)
    kernel = _no_kernel if is_skipped else operator.compiled(chosen.source)
    # The kernel is handed what lies behind the part that Ascend C keeps for itself.
    asked, kept = next(iter(tiling.workspaces), 0), operator.folder.architecture.library_workspace_bytes
    memory = OperatorMemory(call, max(asked - kept, 0), options.device, seed, data=options.data)
    switched_off: dict[str, Any] = dict.fromkeys(operator.options.switched_off, False)
    options = replace(options, **switched_off)
    # Tilings often declare all of UB whether or not the kernel starts threads, which need some of it as their cache.
    dynamic_ub = min(tiling.local_memory_bytes, options.device.chip.ub_bytes - options.device.simt.cache_bytes)
    shape = LaunchShape(tiling.cores, dynamic_ub_bytes=dynamic_ub or None, takes_turns=True)
    try:
        run = execute(kernel, [*memory.addresses, tiling.data], memory.arrays, shape, tiling.key, options)
    except KernelError as error:
        stopped = [_with_size_hint(finding, call, asked, kept) for finding in error.findings]
        raise KernelError(_with_tiling_errors(stopped, tiling)) from None
    run.name, run.parameters, run.outputs = operator.name, _parameters(call), memory.in_own_types(memory.results())
    run.reported = [_with_size_hint(finding, call, asked, kept) for finding in run.reported]
    # An attribute often turns an optional output off.
    optional = [each.name for each in call.definition.outputs if each.presence == "optional"]
    excuse_unwritten(run, optional, "the optional output")
    masked = masked_outputs([each.name for each in call.definition.outputs], call.attributes)
    for name, attribute in (switched_off_outputs(list(call.outputs), call.attributes) | masked).items():
        excuse_unwritten(run, [name], f"what {attribute}=false turns off, the output")
    findings = list(_state_warnings(run, memory.state))
    findings += beyond_local_memory(run, tiling.local_memory_bytes)
    if is_skipped:
        message = "all outputs are empty and the tiling asks for no cores; the time shown is that of an empty kernel"
        findings.append(Finding("not_launched", message, severity="warning"))
    if operator.chose_device:
        message = f"{operator.definition.type} has no build for {DEFAULT_DEVICE}, so it ran on {operator.device.name}"
        findings.append(Finding("other_chip", message, severity="warning"))
    if tiling.schedule_mode != _BATCH_MODE and not chosen.sets_batch_mode and tiling.cores > 1:
        findings += _schedule_mode_warning(run)
    if golden is not None and options.data:
        try:
            compared = with_seeded_values(call, seed).with_updated_as_outputs()
            findings += golden(FinishedCall(run, compared, memory.outputs), rule)
        except (GoldenUnavailable, GoldenBroken) as error:
            # A golden that fails must not hide the kernel's own faults.
            if isinstance(error, GoldenBroken) and not run.faults:
                raise
            findings.append(Finding("unverified", f"the outputs were not compared: {error}", severity="warning"))
    explain_untouched(run, list(call.outputs))
    findings = _with_tiling_errors([*run.reported, *findings], tiling)
    run.reported = sorted(findings, key=lambda finding: finding.severity != "fault")
    return run


def _no_kernel(*_: object) -> None:
    pass


def _check_cores(operator: Operator, tiling: HostTiling) -> None:
    asks = f"{operator.definition.type}'s tiling asks for {tiling.cores:,} cores"
    if tiling.cores == 0:
        raise fault("block_dim", f"{asks}, which the runtime refuses; it must call SetBlockDim with 1 or more")
    if tiling.cores > MOST_BLOCKS:
        raise fault("block_dim", f"{asks}, and a launch can have at most {MOST_BLOCKS:,} blocks")


def _with_size_hint(finding: Finding, call: OperatorCall, asked: int, kept: int) -> Finding:
    """Says where the size of the array that an access leaves came from, if that was not the kernel's choice."""
    if finding.kind != "out_of_bounds":
        return finding
    for name, (first, *_) in call.outputs.items():
        if not first.shape and f"'{name}'" in finding.message:
            hint = f"An output that shape inference skips has no axes; give its shape as {name}={first.type}:DIMxDIM"
            return replace(finding, message=f"{finding.message}. {hint}")
    if "'workspace'" not in finding.message:
        return finding
    hint = f"The tiling asked for {asked:,} bytes of workspace, and Ascend C keeps the first {kept:,}"
    return replace(finding, message=f"{finding.message}. {hint} (GetLibApiWorkSpaceSize)")


def _with_tiling_errors(findings: list[Finding], tiling: HostTiling) -> list[Finding]:
    """Such errors may be about a way of tiling that was then not chosen, so they are shown only beside a fault."""
    first = next((finding for finding in findings if finding.severity == "fault"), None)
    if first is None or not tiling.logged_errors:
        return findings
    headline, newline, table = first.message.partition("\n")
    hint = f"The tiling reported success after it logged an error{' '.join(tiling.logged_errors.split())}"
    hinted = replace(first, message=f"{headline}. {hint}{newline}{table}")
    return [hinted if finding is first else finding for finding in findings]


def _state_warnings(run: Run, state: Collection[str]) -> Iterator[Finding]:
    for name in sorted(written_arrays(run).intersection(state)) if state else ():
        message = f"the kernel updates the input '{name}', which is not among the outputs and so is not compared"
        yield Finding("input_updated", message, severity="warning")


def beyond_local_memory(run: Run, declared: int) -> list[Finding]:
    """The UB that a tiling does not keep for its kernel becomes the threads' data cache."""
    if not declared or any(finding.kind == "ub_overflow" for finding in run.reported):
        return []
    for program in run.programs:
        static = max((buffer.end for buffer in program.buffers if buffer.kind == "__ubuf__"), default=0)
        for found in overwritten_cache(program.commands, program.buffers, static + declared, run.device.chip.ub_bytes):
            message = f"{found.message}, or give SetLocalMemorySize more than {declared:,} B"
            return [replace(found, message=message, severity="warning")]
    return []


def _schedule_mode_warning(run: Run) -> Iterator[Finding]:
    commands = (command for program in run.programs for command in program.commands)
    sites = {
        c.site for c in commands if type(c) is SyncAll or (type(c) is CoreWait and c.channel and c.channel.senders)
    }
    if sites:
        message = (
            "the kernel calls SyncAll or CrossCoreWaitFlag, and the tiling does not call SetScheduleMode(1). "
            "Its cores may then start apart, and it can deadlock with another stream's kernel that holds the rest"
        )
        yield Finding("schedule_mode", message, tuple(sorted(sites)), severity="warning")


def _parameters(call: OperatorCall) -> dict[str, Any]:
    return {name: "+".join(map(str, items)) for name, items in call.inputs.items()} | dict(call.attributes)
