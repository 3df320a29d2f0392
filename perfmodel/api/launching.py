"""`launch`, and the options of a run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from perfmodel.api.launch_shapes import LaunchShape, Sizes
from perfmodel.api.results import Run
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.engine.pipeline import run_stages
from perfmodel.engine.record.core import MOST_COMMANDS, Setup
from perfmodel.engine.timing.l2 import L2Contents
from perfmodel.engine.timing.memory_system import L2_STARTS, L2Start
from perfmodel.engine.timing.simulation import CODE_STARTS, CodeStart, Conditions
from perfmodel.model.device import DEFAULT_DEVICE, Device, load_device
from perfmodel.model.dtypes import Array, as_dtype, complex64
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.program import GlobalArray
from perfmodel.model.torch_tensors import with_arrays
from perfmodel.model.whole_numbers import whole_number


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords that `launch`, `run` and `sweep` share."""

    device: Any = DEFAULT_DEVICE
    data: bool = True
    """False gives checks and timing without moving any tensor."""
    l2_start: L2Start = "streaming"
    code_start: CodeStart = "cold"
    """Whether the kernel's code is in the cores' caches. On a first launch it never is."""
    first_launch: bool = False
    auto_sync: bool = True
    """The compiler's automatic synchronisation of scalar accesses to UB."""
    saturate: bool = False
    """Whether the kernel starts with float saturation on (control bit 48 clear)."""
    max_commands: int = MOST_COMMANDS
    lockstep: bool = True
    """False runs a Python kernel once for each core, even where one run could serve many."""
    keep_going: bool = False
    """True runs on after a fault that a device survives, such as a store past a tensor's end that stays in UB."""
    asc_reserved_ubuf: bool = True
    vf_stack_reserved_ubuf: bool = True
    """False is the compiler's option `--cce-disable-` of the same name, which frees that part of the reserved UB."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "device", load_device(self.device))
        if self.l2_start not in L2_STARTS:
            raise unknown_name("l2_start", self.l2_start, L2_STARTS)
        if self.code_start not in CODE_STARTS:
            raise unknown_name("code_start", self.code_start, CODE_STARTS)
        for name in (field.name for field in fields(self) if type(field.default) is bool):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}")
        whole_number("max_commands", self.max_commands)

    @classmethod
    def of(cls, given: dict[str, Any], *others: str) -> Options:
        for name in given.keys() - OPTION_NAMES:
            raise unknown_name("option", name, [*OPTION_NAMES, *others])
        return cls(**given)


OPTION_NAMES = tuple(field.name for field in fields(Options))


def launch(
    kernel: Callable[..., Any],
    *args: Any,
    cores: Sizes = 1,
    threads: Sizes | None = None,
    dynamic_ub_bytes: int | None = None,
    tiling_key: int = 0,
    **options: Any,
) -> Run:
    """Runs `kernel(*args)` on each of `cores` cores. Arrays and torch tensors are global memory, written in place.

    Raises `KernelError` if the kernel has a fault. For the other keywords, see `LaunchShape` and `Options`.
    """
    for name in options.keys() - OPTION_NAMES if callable(kernel) else ():
        if name in inspect.signature(kernel).parameters:
            raise InputError(f"'{name}' is an argument of {kernel_name(kernel)}, and launch takes those only in order")
    settings = Options.of(options, *LaunchShape._fields, "tiling_key")
    names = parameter_names(kernel, args)
    args = without_torch(names, args)
    arrays: dict[int, GlobalArray] = {}
    for name, arg in zip(names, args, strict=True):
        if isinstance(arg, np.ndarray) and id(arg) not in arrays:
            arrays[id(arg)] = global_array(name, arg)
    passed = [GlobalAddress(arrays[id(arg)]) if id(arg) in arrays else arg for arg in args]
    run = execute(
        kernel, passed, list(arrays.values()), LaunchShape(cores, threads, dynamic_ub_bytes), tiling_key, settings
    )
    for arg in args if settings.data else ():
        array = arrays.get(id(arg))
        if array and array.data is not arg and run.accesses.writes[run.accesses.array == array.index].any():
            arg[...] = array.data
    return run.checked()


def without_torch(names: Sequence[str], args: Sequence[Any]) -> tuple[Any, ...]:
    """A tensor that is given twice becomes one array."""
    arrays = {id(arg): with_arrays(arg, name) for name, arg in zip(names, args, strict=True)}
    return tuple(arrays[id(arg)] for arg in args)


def global_array(name: str, array: Array) -> GlobalArray:
    """A host array as global memory. One that is not dense and in native byte order is copied."""
    try:
        native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        dtype = complex64 if native == complex64.dtype else as_dtype(native)
    except InputError as error:
        raise InputError(f"'{name}': {error}") from None
    dense = array if array.flags.c_contiguous and array.dtype.isnative else np.array(array, dtype.dtype, order="C")
    is_workspace = "workspace" in name.lower().replace("_", "")
    return GlobalArray(name, dtype, array.shape, array.nbytes, dense, array.flags.writeable, is_workspace=is_workspace)


def parameter_names(kernel: Callable[..., Any], args: Sequence[Any]) -> list[str]:
    if not callable(kernel):
        raise InputError(f"launch takes a kernel function, not {kernel!r}; run a built-in one with pm.run")
    if inspect.isgeneratorfunction(kernel) or inspect.iscoroutinefunction(kernel):
        raise InputError("a kernel is a plain function: it has no yield and is not async")
    try:
        bound = inspect.signature(kernel).bind(*args)
    except TypeError as error:
        raise InputError(
            f"the arguments do not fit {kernel_name(kernel)}{inspect.signature(kernel)}: {error}"
        ) from None
    names = []
    for name, value in bound.arguments.items():
        is_many = bound.signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        names += [f"{name}[{index}]" for index in range(len(value))] if is_many else [name]
    return names


def kernel_name(kernel: Callable[..., Any]) -> str:
    return getattr(kernel, "__name__", type(kernel).__name__)


def execute(
    kernel: Callable[..., Any],
    args: Sequence[Any],
    arrays: list[GlobalArray],
    cores: int | LaunchShape,
    tiling_key: int,
    options: Options,
    *,
    l2_contents: L2Contents | None = None,
) -> Run:
    """A run with all its findings, faults included. Raises `KernelError` only if a fault stopped a core."""
    device: Device = options.device
    shape = cores if isinstance(cores, LaunchShape) else LaunchShape(cores)
    if shape.threads is not None and not hasattr(kernel, "__record__"):
        raise InputError("threads= is for a pure SIMT kernel, which is written in C++")
    setup = Setup(
        device=device,
        **shape.checked(device),
        saturate=options.saturate,
        tiling_key=whole_number("tiling_key", tiling_key, 0),
        max_commands=options.max_commands,
        auto_sync=options.auto_sync,
        lockstep=options.lockstep,
        keep_going=options.keep_going,
        asc_reserved_ubuf=options.asc_reserved_ubuf,
        vf_stack_reserved_ubuf=options.vf_stack_reserved_ubuf,
    )
    conditions = Conditions(
        l2_start=options.l2_start,
        code_start="cold" if options.first_launch else options.code_start,
        first_launch=options.first_launch,
        l2_contents=l2_contents,
    )
    try:
        timeline, accesses, arrays, findings, left_lockstep = run_stages(
            kernel, args, arrays, setup, conditions, has_data=options.data
        )
    except (TypeError, AttributeError) as error:
        from perfmodel.api.wrong_calls import reworded

        if (plain := reworded(error)) is error:
            raise
        raise plain from None
    described = [replace(array, data=None) for array in arrays]
    return Run(kernel_name(kernel), timeline, conditions, accesses, described, findings, left_lockstep=left_lockstep)
