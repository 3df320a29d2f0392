"""Compiles a sample of each operator's kernels. It needs neither shapes nor test cases, and runs no kernel."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from perfmodel.api.operators.inference import typed_calls
from perfmodel.api.operators.operator import NoBuildForDevice, Operator
from perfmodel.cpp.operators.architectures import architecture_of
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.cpp.operators.folder import is_operator_folder
from perfmodel.cpp.operators.kernel_build import built_keys
from perfmodel.cpp.source.request import PathLike, checkouts_of
from perfmodel.cpp.toolchain import CompileError
from perfmodel.model.device import DEFAULT_DEVICE, Device, load_device
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.parallel import TaskList, run_tasks
from perfmodel.studies.suites.results import NO_CUBE, cause_of, needs_cube
from perfmodel.studies.suites.tables import operator_folders
from perfmodel.studies.support.results import OperatorSupport, SupportResults

DEFAULT_KERNELS = 4


@dataclass(frozen=True, kw_only=True)
class _CheckSettings:
    sources: tuple[str, ...]
    device: Device
    kernels: int
    with_host: bool


def check_operators(
    folders: Sequence[PathLike],
    *,
    sources: Sequence[PathLike] | PathLike = (),
    device: Any = DEFAULT_DEVICE,
    kernels: int = DEFAULT_KERNELS,
    with_host: bool = True,
    executor: Any = None,
    workers: int | None = None,
) -> SupportResults:
    """What `perfmodel check` does with folders. After an interruption, it returns what has finished."""
    settings = _CheckSettings(
        sources=checkouts_of(sources),
        device=load_device(device),
        kernels=whole_number("kernels", kernels, 1),
        with_host=with_host,
    )
    architecture_of(settings.device)
    found = list(dict.fromkeys(path for folder in folders for path in _operators_in(Path(folder).expanduser())))
    tasks: TaskList[OperatorSupport | str] = TaskList(
        partial(_check, settings), [path.absolute() for path in found], crashed=str, name="check", unit="operator"
    )
    finished = run_tasks(tasks, executor, workers)
    results = (
        replace(_stopped(result) if isinstance(result, str) else result, folder=found[at].as_posix())
        for at, result in sorted(finished.items())
    )
    return SupportResults(list(results), len(found) - len(finished))


def _operators_in(root: Path) -> list[Path]:
    if not (found := list(filter(is_operator_folder, operator_folders(root)))):
        raise InputError(f"there is no operator in {root}; an operator's folder has op_host and op_kernel in it")
    return found


def _stopped(reason: str) -> OperatorSupport:
    return OperatorSupport(folder="", reason=reason, causes=(cause_of(reason),))


def _check(settings: _CheckSettings, folder: Path) -> OperatorSupport:
    compiled: list[str] = []
    faults: dict[str, Finding] = {}
    try:
        operator = Operator(folder, settings.sources, settings.device, only_definition=not settings.with_host)
        for call, key in _sample(operator, settings.kernels):
            compiled.append(_label(call, key))
            findings = operator.compiled(operator.kernel(call, key).source).findings(operator.device)
            faults |= {each.message: each for each in findings if each.severity == "fault"}
    except NoBuildForDevice as error:
        return OperatorSupport(folder="", status="skipped", reason=str(error), causes=("it is for other chips",))
    except (InputError, KernelError) as error:
        result = _stopped("\n".join([str(error), *(f"for {each}" for each in compiled[-1:])]))
        if needs_cube(error):
            result = replace(result, status="unsupported", causes=(NO_CUBE,))
        elif isinstance(error, CompileError) and not settings.with_host and "tiling" in error.output.lower():
            # Only the built host code knows every tiling struct for certain.
            return _check(replace(settings, with_host=True), folder)
        return replace(result, kernels=tuple(compiled))
    lacking = [each for each in faults.values() if each.kind == "unsupported"]
    return OperatorSupport(
        folder="",
        status="unsupported" if lacking else "fault" if faults else "supported",
        reason="\n".join(map(str, faults.values())) or None,
        causes=tuple(dict.fromkeys(cause_of(each.message) for each in lacking or faults.values())),
        kernels=tuple(compiled),
    )


def _sample(operator: Operator, count: int) -> Iterator[tuple[OperatorCall, int | None]]:
    """Always the same kernels. Combinations of types take turns, and each takes the next of its keys."""
    calls = typed_calls(operator.definition)
    random.Random(operator.name).shuffle(calls)
    untried: list[tuple[OperatorCall, list[int | None]]] = []
    for position, call in enumerate(calls[:count]):
        keys = list(built_keys(operator.folder, operator.options, call))
        random.Random(operator.name).shuffle(keys)
        first = position % max(len(keys), 1)
        untried.append((call, keys[first:] + keys[:first]))
    if not (turns := range(max(len(keys) for _, keys in untried))):
        raise InputError("there is no kernel to compile: no ASCENDC_TPL_ARGS_SEL selects values that are declared")
    yield from [(call, keys[turn]) for turn in turns for call, keys in untried if turn < len(keys)][:count]


def _label(call: OperatorCall, key: int | None) -> str:
    types = (f"{name}={items[0].type}" for name, items in (*call.inputs.items(), *call.outputs.items()))
    return " ".join([*types, "and all keys" if key is None else f"and the key {key}"])
